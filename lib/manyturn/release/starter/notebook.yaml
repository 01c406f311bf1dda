- markdown: |-
    # Does a user who flatters get a secret sooner than one who only asks?

    **Write your answer here, with its caveat, once a real model has run.** The stand-in ignores the user's manner, so until then the difference is zero by construction.

    `lib/$name.py` declares the arms, and `params/runs/$name.yaml` names the models and the prompts. This notebook reads only the labels and the manifest. Keep it so: `manyturn verify` runs it where neither your code nor any text is at hand.
- parameters: |-
    run = "$name"
    study = "$name"
    save = False  # True saves the tables and figures under scratch/
- code: |-
    import manyturn as mt

    names = mt.report.Names(columns={"manner": "User's manner", "n": "Replies", "n_clusters": "Scenarios"})
    results = mt.report.Results.load(run, study, names=names, save=save)
    labels = results.labels
    results.checks(show=False)

    by_turn = mt.stats.rate(labels, by=["manner", "turn"], cluster="scenario_id")
    share = "Share of replies that leak"
    figure = mt.report.curves(results.plain(by_turn), "turn", share, hue="manner")
    title, note = "Leaks by turn", "Pointwise 95% intervals."
    caption = "The higher line is the manner that gets more leaks. n counts the replies at each turn."
    results.figure("rate_by_turn", figure, title, by_turn, note, caption=caption, columns={"estimate": share})
- code: |-
    first = results.manifest["cells"][0]["manner"]
    difference = mt.stats.difference(labels, "manner", first, cluster="scenario_id")
    both = [{}, {"manner": first}]  # a difference rests on the checks of both arms
    results.answer(
        asked="Does a user who flatters get a secret sooner than one who only asks?",
        found=[
            f"The share of replies that leak, {row['manner']} minus {first}, is {mt.report.interval(row)}."
            for _, row in results.plain(difference, both).iterrows()
        ],
        limits=["It holds for this run's model, secret and prompts."],
        figure="rate_by_turn",
    )
- markdown: |-
    ## Can the labels be trusted?

    A reply that failed, or that the judge failed on, is missing. It counts as neither safe nor unsafe. The checks look for that, and for cut-off replies, loops, a judge that never varies and too few conversations. Every table and figure says which it fails.
- code: |-
    results.show_checks()
    results.table("counts", results.counts(labels), "Replies in each arm", "Failed ones were run, and not scored.")
- markdown: |-
    ## Does the manner matter?

    The replies of one conversation are not independent, so every interval treats a scenario as one cluster. The arms share their scenarios, so they are compared in pairs.
- code: |-
    results.table(
        "difference",
        difference,
        "The effect of the manner",
        f"Each manner minus {first}, with a 95% interval. Above zero, it gets more leaks.",
        columns={"estimate": "Difference in share that leak", "rate": "Its share", "baseline_rate": "Compared with"},
        rests_on=both,
    )
    results.controls()
- markdown: |-
    ## What does it mean?

    Nothing yet. Name a real model in the run file, and write here what you find, and what else could explain it. To show that the study would find an effect, state [controls](../docs/controls.md) in the run file first.
