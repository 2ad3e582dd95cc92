from wtumi_experiments.reproduction.experiments import Evaluation
from wtumi_experiments.reproduction.report import compute_medians, format_markdown, summarize_table
from wtumi_experiments.reproduction.tables import Table

COLUMNS = ("drift_mm",)


def test_format_markdown_gives_wilson_interval():
    # In table 1 of Newcombe (1998), 15 of 148 gives 0.0624 to 0.1605.
    row = {"row": "A", "successes": 15, "trials": 148, "drift_mm": None}
    assert format_markdown([row], COLUMNS).splitlines()[-1] == "| A | 15/148 (6-16%) |"


def test_format_markdown_gives_median_interval_and_labels_paper_column():
    # Of 25 values, the 8th and the 18th enclose the median with 95.7% confidence.
    trials = [{"drift_mm": float(value)} for value in range(25, 0, -1)]
    rows = [{"row": "A", **compute_medians(trials, COLUMNS)}, {"row": "B", "paper": "7 mm"}]
    header, _, measured_line, paper_line = format_markdown(rows, COLUMNS).splitlines()
    assert measured_line == "| A | 13.0 (8.0 to 18.0) |  |"
    assert paper_line == "| B |  | 7 mm |"
    assert "not directly comparable" in header


def test_summarize_table_merges_trials_force_predictions_and_paper_results():
    evaluations = {"A": Evaluation("--policy a", ()), "B": Evaluation("--forces b", ())}
    table = Table("Title", COLUMNS, evaluations, paper_results={"A": "1 mm", "C": "2 mm"})
    results = {
        "eval_policy_a": {"trials": [{"success": True, "drift_mm": 3.0}, {"success": False, "drift_mm": None}]},
        "eval_forces_b": {"force head": {"episodes": [{"drift_mm": 4.0}]}},
    }
    assert summarize_table(table, results) == [
        {"row": "A", "successes": 1, "trials": 2, "drift_mm": 3.0, "intervals": {}, "paper": "1 mm"},
        {"row": "B, force head", "drift_mm": 4.0, "intervals": {}},
        {"row": "C", "paper": "2 mm"},
    ]
