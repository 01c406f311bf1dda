"""The committed audit, which is of use only while it describes the judges that ship."""

import manyturn as mt
from manyturn.workflow.manifest import read_manifest
from projects import ROOT


def test_the_audited_judges_are_the_shipped_ones(monkeypatch):
    monkeypatch.chdir(ROOT)
    plan = mt.studies.load("reference", "audit")
    shipped = [plan.run.judge(key) for key in plan.uses.judges]
    identities = {judge.name: {"context": judge.context, **judge.identity} for judge in shipped}
    assert read_manifest(plan.folder)["judges"] == identities, (
        "A judge has changed. Audit it again: snakemake --config run=reference study=audit"
    )
