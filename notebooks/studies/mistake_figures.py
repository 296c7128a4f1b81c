"""The figures of the chapter on mistakes."""

from textwrap import fill

import pandas as pd
import plotnine as p9

from helpers.plots.style import COLOURS, format_ticks, make_theme


def plot_ranking(effects: pd.DataFrame, means: pd.DataFrame) -> p9.ggplot:
    """Plot each mistake's optimism by data set and on average, with the largest at the top."""
    order = means.sort_values("mean_diff").mistake.tolist()
    return (
        p9.ggplot(effects, p9.aes("mistake", "overstated"))
        + p9.geom_hline(yintercept=0, color="#555555")
        + p9.geom_jitter(width=0.25, height=0, color="#999999", size=0.7, alpha=0.6, random_state=1)
        + p9.geom_pointrange(
            p9.aes(y="mean_diff", ymin="low", ymax="high"), means, color=COLOURS[0], size=0.8
        )
        + p9.scale_x_discrete(limits=order, labels=[fill(name, 20) for name in order])
        + p9.scale_y_continuous(labels=format_ticks)
        + p9.coord_flip()
        + p9.labs(x="", y="Optimism in average precision")
        + make_theme(6.6)
    )


def plot_by_similarity(effects: pd.DataFrame) -> p9.ggplot:
    """Plot each data set's optimism against its label correlation (``likeness``)."""
    return (
        p9.ggplot(effects, p9.aes("likeness", "overstated"))
        + p9.geom_hline(yintercept=0, color="#555555")
        + p9.geom_point(color=COLOURS[0], size=2, alpha=0.8)
        + p9.facet_wrap("mistake", ncol=1)
        + p9.scale_x_continuous(labels=format_ticks)
        + p9.labs(x="Correlation of labels", y="Optimism in average precision")
        + make_theme(5.6)
    )
