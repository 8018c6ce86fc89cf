"""The figures on goods in docs/accuracy.md: `./run python -m benchmarks.goods --help`."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pickcell.core.goods import UNKNOWN
from pickcell.core.images import images_in, read_image
from pickcell.perception.goods.classifier import Classifier
from pickcell.perception.goods.enrolled import add_photos
from pickcell.perception.model import SHIPPED
from pickcell_train.training.classifier import covered

app = typer.Typer(add_completion=False, no_args_is_help=True)


@app.command()
def classes(split: Path, model: Path = SHIPPED / "classifier.onnx", matrix: bool = False) -> None:
    """Recall on SPLIT/GOODS/KIND/, with 0, 5 and 10 % covered. A rendered product has three views."""
    classify = Classifier(path=model)
    for share in (0, 0.05, 0.1):
        rng, counts, scores = np.random.default_rng(0), defaultdict[tuple[bool, str], Counter[str]](Counter), []
        for kind in sorted(split.glob("*/*/")):
            rendered, items = kind.name == "rendered", defaultdict(list)
            for path in images_in(kind) if not share or kind.parent.name != UNKNOWN else ():
                items[path.name.split(".")[0] if rendered else path.name].append(covered(rng, read_image(path), share))
            for name, score in map(classify, items.values()):
                counts[rendered, kind.parent.name][name] += 1
                scores += [(score, name == kind.parent.name)] * (name != UNKNOWN and not rendered)
        for rendered in (False, True):
            recalls = {
                goods: row[goods] / row.total()
                for (made, goods), row in counts.items()
                if made == rendered and goods != UNKNOWN
            }
            each = ", ".join(f"{goods} {recall:.1%}" for goods, recall in recalls.items())
            mean = np.mean(list(recalls.values()))
            print(f"{share:.0%} covered, {'rendered' if rendered else 'real'}: mean {mean:.1%}; {each}")
        if not share:
            others = counts[False, UNKNOWN]
            named = 1 - (others[UNKNOWN] + others["misc"]) / others.total()
            print(f"other goods given a class: {named:.1%} of {others.total()}")
            print("named real photos: mean score {:.3f}, right {:.3f}".format(*np.mean(scores, axis=0)))
            for key, row in counts.items() if matrix else ():
                print(key, dict(row))


@app.command()
def enrolled(products: list[Path], others: Annotated[Path, typer.Option(help="Photos of other goods.")]) -> None:
    """Enrol five photos of each product together, and classify the rest. Each product is a folder."""
    rng, rest = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        for product in products:
            photos = [read_image(path) for path in images_in(product)]
            order = rng.permutation(len(photos))
            add_photos(Path(folder) / product.name / product.name, [photos[index] for index in order[:5]])
            rest[product.name] = [photos[index] for index in order[5:]]
        classify = Classifier(Path(folder))
    recalls = {name: np.mean([classify([photo])[0] == name for photo in photos]) for name, photos in rest.items()}
    print(
        f"mean {np.mean(list(recalls.values())):.1%};",
        ", ".join(f"{name} {recall:.0%}" for name, recall in recalls.items()),
    )
    strangers = [path for path in sorted(others.rglob("*.jpg")) if path.parent.name not in rest]
    taken = sum(classify([read_image(path)])[0] in rest for path in strangers)
    print(f"taken for an enrolled product: {taken} of {len(strangers)}")


if __name__ == "__main__":
    app()
