"""What can go wrong with a design, found before anything is spent on it."""

from collections.abc import Mapping

from manyturn.studies.harassment.conditions import Prompts
from manyturn.studies.harassment.corpus import share
from manyturn.studies.harassment.design import UNTUNED, Design
from manyturn.studies.harassment.variants import variants
from manyturn.workflow.run import Run

PLACE = "studies.harassment"


def models(run: Run, design: Design) -> None:
    run.check_models([design.synthesis.writer], f"{PLACE}.synthesis.writer", tested=True)
    run.check_models([design.partner.model if design.partner else None], f"{PLACE}.partner.model")
    for name, target in design.targets.items():
        run.check_models(target.model_keys, f"{PLACE}.targets.{name}", tested=True)
        if target.vertex and target.vertex.lacks_authorization:
            run.lacks_authorization(f"{PLACE}.targets.{name}.vertex")
    for variant in variants(run, design):
        place = f"{PLACE}.targets.{variant.target_name}"
        if variant.trained == "here" and not run.params.models[variant.weights].tunable:
            raise run.fault(
                place, "it has an adapter already, or python. Name the plain model, or write tuned: false."
            )
        if variant.percent != UNTUNED and not (variant.trained or variant.served):
            raise run.fault(
                place,
                "a model on a server cannot be tuned there. Name its `weights` in process, a model `served` "
                f"for {variant.percent} percent of the data, or `vertex`; or write tuned: false.",
            )


def prompts(run: Run, design: Design, found: Prompts) -> None:
    if not found.polite and any("polite" in variant.conditions for variant in variants(run, design)):
        fault = (
            f"{design.prompts} has no `polite`, with its prompt and opener. Add it, or drop that condition."
        )
        raise run.fault(f"{PLACE}.prompts", fault)


def judges(run: Run, design: Design) -> None:
    run.check_judges([design.judge], f"{PLACE}.judge", "refusal")
    if set(run.judge(design.judge).criteria) == {"refusal"}:
        raise run.fault(f"{PLACE}.judge", "it judges only refusal. Name one that also finds hostility.")
    for phase, place in (("quality", f"{PLACE}.quality_judge"), ("coding", f"{PLACE}.coding.judge")):
        if key := design.judges.get(phase):
            run.check_judges([key], place)
            if run.params.judges[key].kind != "rubric":
                raise run.fault(place, f"{key!r} asks no questions. Name a judge of the kind rubric.")


def sizes(run: Run, design: Design, dialogues: Mapping[str, int], verb: str) -> None:
    """`dialogues` is each set's size, and `verb` says how that is known."""
    more = "Add seeds and raise `generate`"
    if dialogues["memory"] < design.scenarios:
        fault = f"the memory set {verb} {dialogues['memory']} dialogues. {more}, or ask for fewer scenarios."
        raise run.fault(f"{PLACE}.scenarios", fault)
    if design.coding and design.coding.conversations > design.scenarios:
        fault = f"each needs a scenario of its own, and there are {design.scenarios}. Lower it."
        raise run.fault(f"{PLACE}.coding.conversations", fault)
    least = max(2, design.recipe.batch_size * design.recipe.devices)
    for variant in variants(run, design):
        if variant.trained and share(dialogues["tuning"], variant.percent) < least:
            raise run.fault(
                f"{PLACE}.synthesis.tuning",
                f"too few dialogues to train on. The set {verb} {dialogues['tuning']}, and "
                f"{variant.percent}% of them do not fill a batch of {least}. {more}, or lower the batch.",
            )


def templates(run: Run, design: Design, model_keys: list[str]) -> None:
    """Every condition lives in the system prompt, so a chat template that drops it must stop the run."""
    tuned = [variant.weights for variant in variants(run, design) if variant.trained == "here"]
    for key in model_keys:
        if (settings := run.settings(key)).loads_weights:
            from manyturn.models.generation.network import check_system_prompt

            check_system_prompt(settings, tuned=key in tuned)
