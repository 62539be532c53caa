from typing import Any

from stream_nb.cli import options as o
from stream_nb.cli.console import show


@o.define("MODEL", o.JSON, o.REPORT, o.KAFKA)
def command(model: str, json: bool = False, report: str | None = None, **options: Any) -> None:
    """Show a model's settings, classes, fields, telling features, metrics and positions.

    It only reads, so it is safe beside a run.

    \b
      stream-nb inspect state
      stream-nb inspect sms.snb --report report.html
    """
    from stream_nb.pipeline.options import Options
    from stream_nb.pipeline.places import keep_apart
    from stream_nb.pipeline.replay import write_report
    from stream_nb.pipeline.replica import read_model
    from stream_nb.pipeline.service import now_ms
    from stream_nb.report.inspection import inspection

    keep_apart({"the model": model}, {"--report": report})
    knowledge = read_model(model, Options.of(options))
    stats = knowledge.stats(now_ms()) | {"telling_features": knowledge.telling_features()}
    if report:
        write_report(report, stats, model)
    show(stats, inspection, json)
