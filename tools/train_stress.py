"""Train the model of stress that comes with the package.

    python tools/train_stress.py DATA

DATA holds the folders stress-predict and physionet-wearable-stress, whose licences allow commercial use.
"""

import sys
from base64 import b64decode
from pathlib import Path

from situgraph import Study
from situgraph.recognizers.learned import SHIPPED
from situgraph.recognizers.physiological.recognizer import PhysiologicalEmotion

if __name__ == "__main__":
    with Study() as study:
        study.add_ontology("stress")
        study.ingest(*(Path(sys.argv[1], name) for name in PhysiologicalEmotion.shipped_from))
        training = study.train(PhysiologicalEmotion.name)
        content = b64decode(study.graph.value(f"<{training.model}>", "sg:parameters"))
    (SHIPPED / f"{PhysiologicalEmotion.name}.zip").write_bytes(content)
    print(f"{len(training.participants)} people, {training.examples}, weight {training.validation_accuracy}")
