import numpy as np
import pytest

READINGS = [(force, round(9000 * (1 - np.exp(-0.08 * force)), 1)) for force in np.arange(0, 25, 2.5).tolist()]
CSV_TEXT = "force_n,activation\n" + "".join(f"{force},{activation}\n" for force, activation in READINGS)
EUROPEAN_TEXT = "\ufeffLeft palm\r\n\r\n" + CSV_TEXT.replace(",", ";").replace(".", ",").replace("\n", "\r\n;\r\n")
TABBED_TEXT = "Time\tActivation\tForce (N)\n" + "".join(
    f'0\t"{activation:,}"\t{force} N\n' for force, activation in READINGS
)


@pytest.mark.parametrize("text", [CSV_TEXT, EUROPEAN_TEXT, TABBED_TEXT], ids=["plain", "european", "tabbed"])
def test_calibrate_force_reads_csv_dialect_and_keeps_existing_output(tmp_path, wtumi, text):
    (tmp_path / "gauge.csv").write_bytes(text.encode())
    command = ("calibrate", "force", "--from", tmp_path / "gauge.csv", "-o", tmp_path / "palm.json")
    report = wtumi(*command)
    assert (report["c1"], report["c2"]) == pytest.approx((9000, 0.08), rel=1e-3)
    assert report["rmse_n"] < 0.01
    assert "exists" in wtumi(*command, fails=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV_TEXT.replace("force_n", "grams"), "no line names the columns"),
        (CSV_TEXT.replace("5.0,", "-5.0,", 1), "line 4: force_n is '-5.0'"),
        (CSV_TEXT.replace(".", ","), "line 2 has more cells"),
        ("force_n;activation\n1;1.234\n", "1.234 may have three decimals"),
        ("".join(CSV_TEXT.splitlines(keepends=True)[:5]), "largest force is 7.5 N"),
        (CSV_TEXT.replace("2.5,1631.4", "2.5,7000"), "RMS error"),
    ],
    ids=["no_header", "negative", "extra_cells", "ambiguous", "small_range", "outlier"],
)
def test_calibrate_force_rejects_invalid_csv_without_writing(tmp_path, wtumi, text, message):
    csv_path = tmp_path / "gauge.csv"
    csv_path.write_text(text)
    assert message in wtumi("calibrate", "force", "--from", csv_path, "-o", tmp_path / "palm.json", fails=True)
    assert list(tmp_path.iterdir()) == [csv_path]
