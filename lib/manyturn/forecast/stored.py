"""How much of a study is stored already: its stages are run with a store that only looks up."""

import warnings
from collections import Counter
from contextlib import ExitStack, suppress

from manyturn.errors import InputError, ModelError
from manyturn.judges.base import calls_of
from manyturn.store import Store
from manyturn.store.read_only import ReadOnlyStore
from manyturn.workflow.design import preparations
from manyturn.workflow.study import Study, with_factors

# A stage that lacks what an earlier one makes has nothing stored, and the stages beside it still may.
_unless_unprepared = suppress(InputError, ModelError)


def count_stored(study: Study) -> Counter[tuple[str, str]]:
    """The distinct stored replies that the study's present params would use, by stage and model's name."""
    counts: Counter[tuple[str, str]] = Counter()
    if not (study.folder / "private").exists():
        return counts
    models = study.run.params.models
    names = {study.run.settings(key).name: models[key].name for key in models}
    # A model that its host has tuned is forecast, and charged, under its base model's name.
    names = {f"{name}-tuned": name for name in names} | names
    seen: set[int] = set()
    stage = ""

    def count(key: str, model: str) -> None:
        if hash(key) not in seen:
            seen.add(hash(key))
            counts[stage, names.get(model, model)] += 1

    with Store.reader(study.folder) as reader, warnings.catch_warnings(), ExitStack() as after:
        warnings.simplefilter("ignore")  # of the messages that "fail" because they are not stored
        after.callback(setattr, study, "store", study.store)
        store = study.store = ReadOnlyStore(reader, count)
        for step in preparations(study.cells):
            if step.run and step.folder == study.folder:
                with _unless_unprepared:
                    stage = step.stage
                    step.run(store)
        for part in (part for cell in study.cells for part in cell.parts(study.run.params.shard_size)):
            with _unless_unprepared:
                stage = part.stage.name
                turns = with_factors(part, part.stage.run(study, part, store))
                stage = "judge"
                for judging in study.judgings(part):
                    if any(map(calls_of, judging.judges)):
                        judging.labels(turns, store)
    return counts
