"""Small files over the demo's catalog."""

from catalogs.files.csv_writer import csv_chunks
from review.demo.catalog import common_tests

SODIUM, AUTOMATED_WBC, PLAIN_WBC = "2951-2", "6690-2", "26464-8"
NEW_ROWS = """code,term,unit,panel,specimen
007,Sodium,mmol/L,Renal,Serum
wbc1,Leukocytes,10*3/uL,Admission,Blood
wbc2,LEUKOCYTES,10*3/uL,Discharge,Blood
fer,Ferritin,ng/mL,Iron studies,Serum
"""


def history_csv(tests=30):
    used = [test for test in common_tests() if test.panels][:tests]
    rows = [
        (f"h{test.code}", name, test.unit, test.panels[0], test.code) for test in used for name in test.local_names[:2]
    ]
    return "".join(csv_chunks(["code", "term", "unit", "panel", "loinc"], rows))
