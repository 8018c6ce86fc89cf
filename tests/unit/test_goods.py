import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pickcell.config.sorting import Sorting, load_sorting
from pickcell.core.barcode import Barcode
from pickcell.core.cuboid import Cuboid
from pickcell.core.errors import ConfigError
from pickcell.core.measurement import Measurement
from pickcell.perception.goods.classifier import Classifier
from pickcell.routing.resolver import Resolver
from pickcell_train.rendering.products import KINDS, random_product
from tests.support.photos import close_ups


def sized(*sides_mm, sigma_mm=0.5, irregular=False):
    return Measurement(Cuboid(0, 0, 0, *np.divide(sides_mm, 1000)), (sigma_mm / 1000,) * 3, irregular)


def code(text, name="Code128"):
    return Barcode(text, name, np.zeros((4, 2)))


def with_master(folder, content):
    (folder / "items.csv").write_bytes(content.encode())
    (folder / "sorting.yaml").write_text("item_master: items.csv")
    return Resolver.load(load_sorting(folder / "sorting.yaml"))


@pytest.fixture(scope="module")
def classify():
    return Classifier()


@pytest.mark.parametrize("goods", KINDS)
def test_a_product_of_each_class_is_named_from_its_three_views(classify, goods):
    product, _ = random_product(np.random.default_rng(99), goods, px_per_mm=1.5)
    assert classify(close_ups(product, 1, sensor_px=(1280, 1024))).name == goods


def test_noise_and_blank_photos_are_unknown_and_a_carton_is_not(classify, carton):
    box, rig, images = carton
    corners = rig.cameras["front"].project(box.corners()).astype(int)
    left, top = corners.min(axis=0) - 8
    right, bottom = corners.max(axis=0) + 8
    assert classify([images["front"][top:bottom, left:right]]).name == "carton"
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    assert [classify([photo]).name for photo in (noise, 0 * noise, 0 * noise + 255)] == ["unknown"] * 3


def with_text(folder, text):
    (folder / "s.yaml").write_text(text)
    return load_sorting(folder / "s.yaml")


@pytest.mark.parametrize(
    ("text", "goods"),
    [
        ("classes: {clocks: [a wall clock, an alarm clock]}\nroutes: [{goods: clocks, bin: a}]", "clocks"),
        ("Classes:\n  Clocks: a wall clock, an alarm clock", "clocks"),
        ("classes: {tyres: [a car tyre, a motorcycle tyre]}", "misc"),
        ("classes: {misc: [a mug], stationery: [a clock]}", "stationery"),
        ("classes: {misc: [a mug], unknown: [a clock]}", "unknown"),
    ],
)
def test_a_site_adds_and_rewords_classes_in_words(classify, tmp_path, text, goods):
    clock, _ = random_product(np.random.default_rng(1), "misc", px_per_mm=2)
    own = Classifier(with_text(tmp_path, text))
    assert own([clock.faces["top"]]).name == goods
    assert own.digest != classify.digest


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("classes: {tyres: []}", "classes.tyres"),
        ("classes:\n  tyres:", "classes.tyres"),
        ("classes: [tyres]", "classes must hold keys"),
        ("classes: {tyres: [a tyre]}\nparcels_only: true", "need the large model"),
    ],
)
def test_a_class_that_cannot_be_found_is_refused(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        with_text(tmp_path, text)


@pytest.mark.parametrize(
    ("goods", "size", "text", "tool"),
    [
        ("unknown", sized(300, 200, 100), "PK1", "telescopic_splint"),
        ("stationery", sized(300, 200, 100), "PK1", "telescopic_splint"),
        ("stationery", sized(500, 400, 100), "PK1", "soft_suction"),
        ("stationery", sized(200, 100, 30), "PK1", "two_hand_clamp"),
        ("laundry", sized(700, 650, 100), "PK1", None),
        ("unknown", sized(300, 200, 100), None, None),
        ("unknown", sized(300, 200, 100, irregular=True), "PK1", None),
    ],
)
def test_a_box_with_a_read_label_gets_a_tool_that_fits_whatever_its_class(goods, size, text, tool):
    chosen = Resolver(Sorting()).goods(goods, 1, [code(text)], size)
    assert (chosen.name, chosen.tool) == (goods, tool)


@pytest.mark.parametrize(
    ("goods", "size", "tool", "why"),
    [
        ("carton", sized(400, 320, 100), "telescopic_splint", "carton goods prefer it"),
        ("carton", sized(400, 320, 100, sigma_mm=5), "soft_suction", "telescopic_splint takes 80 to 340 mm"),
        ("carton", sized(300, 50, 100), "telescopic_splint", "prefer"),
        ("carton", sized(70, 50, 100), "hydraulic_gripper", "the next that fits"),
        ("laundry", sized(500, 400, 100, irregular=True), None, "no other tool fits"),
        ("unknown", sized(100, 100, 100), None, "unknown goods have no tool"),
    ],
)
def test_the_tool_fits_the_whole_size_interval(goods, size, tool, why):
    chosen = Resolver(Sorting()).goods(goods, 1, [], size)
    assert chosen.tool == tool
    assert why in chosen.tool_reason


@given(st.sampled_from(list(KINDS)), st.floats(15, 700), st.floats(15, 700), st.floats(0.1, 20), st.integers(1, 8000))
@example(goods="carton", a=300, b=150, sigma=0.5, mass=1000).via("its own tool fits")
@example(goods="stationery", a=300, b=150, sigma=0.5, mass=5500).via("only a stand-in carries it")
@example(goods="carton", a=300, b=150, sigma=0.5, mass=8000).via("too heavy for all")
@example(goods="carton", a=700, b=700, sigma=0.5, mass=1000).via("too wide for all")
def test_a_tool_is_chosen_if_one_takes_a_side_and_the_mass(tmp_path_factory, goods, a, b, sigma, mass):
    resolver = with_master(tmp_path_factory.getbasetemp(), f"barcode,mass_g\n1,{mass}")
    chosen = resolver.goods(goods, 1, [code("1")], sized(max(a, b), min(a, b), 100, sigma_mm=sigma)).tool

    def fits(tool, margin_mm):
        least, most = tool.opening_mm
        sides = (a, b) if tool.jaw_mm else (min(a, b),)
        takes_a_side = any(least + margin_mm <= side <= most - margin_mm - 2 * sigma for side in sides)
        return mass <= tool.payload_g and takes_a_side

    catalogue = resolver.sorting.catalogue
    assert len(catalogue) == 8
    if chosen:
        assert fits(catalogue[chosen], margin_mm=-1e-6)
    else:
        assert not any(fits(tool, margin_mm=13 + 2 * sigma) for tool in catalogue.values())


def test_a_ninth_tool_needs_only_yaml(tmp_path):
    (tmp_path / "tools.yaml").write_text(
        "tools:\n  fork: {grasp: Clamp, goods: [tyres], payload_g: 9000, opening_mm: [400, 900], length_mm: 300,"
        " reach_mm: 150, body_mm: [100, 100], jaw_mm: [50, 20]}"
    )
    (tmp_path / "s.yaml").write_text("catalogue: tools.yaml\nroutes: [{goods: tyres, bin: a}]")
    sorting = Resolver(load_sorting(tmp_path / "s.yaml"))
    assert sorting.goods("tyres", 1).tool == sorting.goods("carton", 1, [], sized(800, 700, 100)).tool == "fork"


def gs1(text):
    return Barcode(text, "Code128", np.zeros((4, 2)), gs1=True)


@pytest.mark.parametrize(
    ("texts", "mass_g", "tool"),
    [
        (["3302001850"], 18500, None),
        (["3103005500"], 5500, "hydraulic_gripper"),
        (["3401000120"], 5443.108, "hydraulic_gripper"),
        (["31030045003303005200"], 5200, "hydraulic_gripper"),
        (["3103004500", "3303005200"], 5200, "hydraulic_gripper"),
        (["3103000300"], 300, "telescopic_splint"),
        (["3303000000"], None, "telescopic_splint"),
    ],
)
def test_the_tool_carries_the_weight_on_the_label(texts, mass_g, tool):
    goods = Resolver(Sorting()).goods("carton", 1, [gs1(text) for text in texts], sized(300, 150, 100))
    assert (goods.mass_g, goods.mass_source, goods.tool) == (mass_g, mass_g and "label", tool)


@pytest.mark.parametrize(
    ("listed_g", "label", "tool"),
    [(500, "3302001850", None), (18500, "3303000500", None), (500, "3303000600", "telescopic_splint")],
)
def test_the_record_has_the_masters_mass_and_the_tool_must_carry_the_labels_too(tmp_path, listed_g, label, tool):
    sorting = with_master(tmp_path, f"barcode,mass_g\n4012345000016,{listed_g}")
    goods = sorting.goods("carton", 1, [gs1("0104012345000016" + label)])
    assert (goods.mass_g, goods.mass_source, goods.tool) == (listed_g, "item_master", tool)


@pytest.mark.parametrize("name", ["fork", "two_hand_clamp"])
def test_no_weak_tool_stands_in_for_a_sites_strong_one_that_is_not_in_the_rack(tmp_path, name):
    (tmp_path / "tools.yaml").write_text(
        f"tools:\n  {name}: {{grasp: clamp, goods: [tyres], payload_g: 9000, opening_mm: [40, 900], length_mm: 300,"
        " reach_mm: 150, body_mm: [100, 100], jaw_mm: [50, 20]}"
    )
    (tmp_path / "s.yaml").write_text("catalogue: tools.yaml")
    sorting, size = load_sorting(tmp_path / "s.yaml"), sized(90, 80, 50)
    assert Resolver(sorting, tools=["v_fingers"]).goods("tyres", 1, [], size).tool is None
    assert (
        Resolver(sorting, tools=["v_fingers", "hydraulic_gripper"]).goods("tyres", 1, [], size).tool
        == "hydraulic_gripper"
    )
    assert Resolver(sorting, tools=["v_fingers"]).goods("tyres", 1, [gs1("3103000300")], size).tool == "v_fingers"
