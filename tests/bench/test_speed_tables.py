from speed_tables import make_tables


def test_a_peer_that_fails_is_named_and_the_row_keeps_its_ratio():
    case = {"table": "peers", "workload": "full", "shape": "8 x 20", "job": "EM"}
    records = [
        case | {"library": "adahmm", "mode": "float64", "seconds": 0.002},
        case | {"library": "adahmm", "failed": "full-EM-float32"},
        case | {"library": "pomegranate", "failed": "full-EM-pomegranate"},
        case | {"library": "dynamax", "mode": "float32", "seconds": 0.05},
    ]
    titles, _, cells = (
        [cell.strip() for cell in line.split("|")]
        for line in make_tables(records)["peers"].splitlines()
    )
    row = dict(zip(titles, cells, strict=True))
    assert row["pomegranate"] == "failed"
    assert row["Times fastest peer"] == "25.0"
