# Which tool takes which goods. This arm carries a suction cup and has no tool changer.
tools:
  carton: soft_suction
  puffed_food: soft_suction
  unknown: soft_suction

# The first route that matches gives the bin. An item that matches none goes to the reject bin.
routes:
  - {goods: puffed_food, barcode: optional, bin: snacks}
  - {goods: carton, barcode_prefix: PK1, bin: north}
  - {goods: carton, barcode_prefix: PK2, bin: south}
