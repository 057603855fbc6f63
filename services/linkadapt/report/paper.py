"""Our results beside Table III of Mota, Araújo, Costa Neto, de Almeida and Cavalcanti, "Adaptive
Modulation and Coding based on Reinforcement Learning for 5G Networks", 2019."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from linkadapt.report.page import Column, Page

TABLE_III = pd.DataFrame(
    [
        ("ql-bler-10", "QL-AMC, 10 levels, BLER", 0.0320, 3.6700, 0.0088),
        ("ql-bler-15", "QL-AMC, 15 levels, BLER", 0.0306, 3.3238, 0.0087),
        ("ql-bler-30", "QL-AMC, 30 levels, BLER", 0.0302, 3.5594, 0.0087),
        ("ql-bler-60", "QL-AMC, 60 levels, BLER", 0.0306, 3.8783, 0.0087),
        ("ql-se-10", "QL-AMC, 10 levels, SE", 0.0306, 3.9187, 0.0086),
        ("ql-se-15", "QL-AMC, 15 levels, SE", 0.0301, 3.8207, 0.0085),
        ("ql-se-30", "QL-AMC, 30 levels, SE", 0.0310, 3.9922, 0.0086),
        ("ql-se-60", "QL-AMC, 60 levels, SE", 0.0311, 4.1553, 0.0086),
        ("table", "Table", 0.0311, 3.8704, 0.0088),
        ("olla-printed-0.01", "OLLA 1", 0.0309, 3.6700, 0.0088),
        ("olla-printed-0.1", "OLLA 2", 0.0330, 1.8511, 0.0090),
        ("olla-printed-1", "OLLA 3", 0.0343, 0.9999, 0.0092),
    ],
    columns=["agent", "paper_row", "paper_bler", "paper_se", "paper_ber"],
)
# The rows that figures show first: those of the paper's Figure 5, and our default policy.
FIGURE_5 = (
    *("ql-se-60", "table", "ql-se-30", "tracking-q"),
    *("olla-printed-0.01", "olla-printed-0.1", "olla-printed-1", "olla-1"),
)
_PAPER_SIZE = (32_000, 200, 125)  # frames of learning; runs and frames of deployment

_COLUMNS: dict[str, str | Column] = {
    "agent": "Agent",
    "paper_row": "The paper's row",
    "spectral_efficiency": Column("SE, ours", ".3f", "spectral_efficiency_ci"),
    "paper_se": Column("SE, paper", ".4f"),
    "difference": Column("Difference", "+.1%"),
    "bler": Column("BLER, ours", ".4f", "bler_ci"),
    "paper_bler": Column("BLER, paper", ".4f"),
    "ber": Column("BER, ours", ".4f", "ber_ci"),
    "paper_ber": Column("BER, paper", ".4f"),
}


def add_comparison(page: Page, summary: pd.DataFrame, settings: Mapping[str, Any]) -> None:
    page.section(
        "Beside the paper",
        'Table III of Mota et al., "Adaptive Modulation and Coding based on Reinforcement Learning '
        'for 5G Networks" (2019), which gives no intervals. SE is spectral efficiency in bit/s/Hz.',
    )
    for case, rows in summary.groupby("case", sort=False):
        rows = rows[rows["agent"].isin([*TABLE_III["agent"], "genie"])]
        rows = rows.merge(TABLE_III, how="left", on="agent")
        rows["difference"] = rows["spectral_efficiency"] / rows["paper_se"] - 1
        page.table(rows, _COLUMNS, f"Case {case}." if settings["cases"] else "")
    page.text("Why they differ:")
    page.notes(_reasons(summary[summary["case"] == summary["case"].iloc[0]], settings))


def _reasons(rows: pd.DataFrame, settings: Mapping[str, Any]) -> Iterator[str]:
    """Each reason that this run's own figures bear out."""
    se = rows.set_index("agent")["spectral_efficiency"]
    learning, deployment = settings["learning"], settings["deployment"]
    size = (learning["frames"], deployment["ues"], deployment["frames"])
    if size != _PAPER_SIZE:
        sizes = "{:,} frames of learning and {:,} runs of {:,} frames"
        yield (
            f"This run has {sizes.format(*size)}; the paper has {sizes.format(*_PAPER_SIZE)}. "
            'The scenario "paper" has the full size.'
        )
    learners = se[se.index.str.startswith("ql-")]
    if len(learners) and {"table", "genie"} <= set(se.index) and learners.max() < se["table"]:
        yield (
            f"In the paper, Q-learning beats the table. Here its best row, {learners.idxmax()}, "
            f"reaches {learners.max():.2f} and the table {se['table']:.2f}, which is "
            f"{se['table'] / se['genie']:.1%} of the genie's bound. A table that is told the exact "
            "SNR of every block leaves little to learn, while Q-learning sees only a quantised "
            "report and goes on exploring in deployment, which costs blocks and raises its BLER. "
            "Learning pays when reports are coarse, late or biased for every agent, as in the "
            'scenario "field".'
        )
    if {"olla-printed-1", "olla-1"} <= set(se.index):
        yield (
            "The paper's equations 11 and 12 raise the SNR estimate after a NACK, which is "
            "positive feedback. The rows olla-printed-* follow them, and stand beside OLLA 1 to 3. "
            f"With a 1 dB step that sign gives {se['olla-printed-1']:.2f}, and the usual sign "
            f"(olla-1) gives {se['olla-1']:.2f}. How far these rows collapse depends on the length "
            "of a run, and on a bound on the offset that the paper does not give."
        )
    yield (
        "The paper publishes no code, and leaves open the codebook, the decay of epsilon, how "
        "shadowing and path angles evolve, and the decoder. Each is a standard choice here, and "
        "none is fitted to Table III. BER depends most on the decoder, since it counts the wrong "
        "bits left in failed blocks."
    )
    yield (
        "The paper's bandwidth can be read as 1440 MHz or 1440 kHz, which differ by 30 dB in SNR. "
        "Only the first fits Table III, so it is the default."
    )
