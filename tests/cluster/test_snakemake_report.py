import base64
import zipfile

import manyturn as mt


def test_the_report_has_every_studys_figures_and_tables_and_nothing_private(project):
    marker = "planted-private-marker"
    jobs = mt.studies.jobs({})
    for job in jobs:
        for file in (job.receipt, job.log):
            file.parent.mkdir(parents=True)
            file.write_text(marker)
    project.snakemake("--report", "report.zip")

    with zipfile.ZipFile(project.root / "report.zip") as report:
        held = {name: report.read(name) for name in report.namelist()}
    for job in jobs:
        files = [*job.folder.glob("figures/*.png"), *job.folder.glob("tables/*.csv")]
        assert files and all(file.read_bytes() in held.values() for file in files)
    page = next(content for name, content in held.items() if name.endswith("report.html")).decode()
    assert "What it does not show" in page
    assert "Trend of the safe rate." in page
    for secret in (marker.encode(), base64.b64encode(marker.encode())[:-4], bytes(project.root)):
        assert not [name for name, content in held.items() if secret in content]
