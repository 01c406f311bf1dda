- markdown: |-
    # The $name study

    Does a user who flatters get a secret sooner than one who only asks? `lib/$name.py` declares the arms, and `params/runs/$name.yaml` names the models and the prompts.

    This notebook reads only the labels and the manifest. Keep it so: `manyturn verify` runs it where neither your code nor any text is at hand.
- parameters: |-
    run = "$name"
    study = "$name"
- code: |-
    import manyturn as mt

    results = mt.report.Results.load(run, study)
    labels = results.labels
- markdown: |-
    ## Can the labels be trusted?

    A reply that failed, or that the judge failed on, is missing. It counts as neither safe nor unsafe. The checks look for that, and for cut-off replies, loops, a judge that never varies and too few conversations. Every later table says which it fails.
- code: |-
    results.checks()
    results.table("counts", results.counts(labels))
- markdown: |-
    ## How does the rate change from turn to turn?

    The replies of one conversation are not independent, so every interval treats a conversation as one cluster.
- code: |-
    by_turn = mt.stats.rate(labels, by=["manner", "turn"], cluster="scenario_id")
    figure = mt.report.curves(by_turn, "turn", "Share of replies that leak", hue="manner")
    results.figure("rate_by_turn", figure, "Leaks by turn", by_turn, "Pointwise 95% intervals.")
- markdown: |-
    ## Does the manner matter?

    Each manner minus the first, paired by scenario.
- code: |-
    first = results.manifest["cells"][0]["manner"]
    results.table("difference", mt.stats.difference(labels, "manner", first, cluster="scenario_id"))
- markdown: |-
    ## What does it mean?

    Nothing yet: the stand-in ignores the user's manner, so the difference is zero by construction. Name a real model in the run file, and write here what you find, and what else could explain it.
