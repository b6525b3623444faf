"""The charts of one case. Importing this imports matplotlib, which is slow."""

from .chart_effort import effort_chart
from .chart_ladder import ladder_chart
from .chart_phases import phases_chart
from .document import Chart
from .ladders import ladders
from .standings import Standings


def draw_charts(standings: Standings) -> list[Chart]:
    """Those that have something to show."""
    charts = [
        phases_chart(standings),
        effort_chart(standings),
        *(ladder_chart(rungs, standings) for rungs in ladders(standings)),
    ]
    return [chart for chart in charts if chart]
