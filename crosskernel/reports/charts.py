"""The charts of one case. Importing this imports matplotlib, which is slow."""

from .canvas import Chart
from .chart_effort import effort_chart
from .chart_ladder import ladder_chart
from .chart_phases import phases_chart
from .ladders import ladders
from .standings import Standings


def draw_charts(standings: Standings, anchor: str) -> list[Chart]:
    """Those that have something to show. `anchor` is unique on the page."""
    charts = [
        phases_chart(standings, f"{anchor}-phases"),
        effort_chart(standings, f"{anchor}-effort"),
        *(
            ladder_chart(rungs, standings, f"{anchor}-ladder-{number}")
            for number, rungs in enumerate(ladders(standings))
        ),
    ]
    return [chart for chart in charts if chart]
