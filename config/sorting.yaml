# Each class of goods has its own tool. An unknown item goes to the reject bin in the hand.
tools:
  unknown: bionic_hand

# The first route that matches gives the bin. An item that matches none goes to the reject bin.
routes:
  - {goods: carton, barcode_prefix: PK1, bin: north}
  - {goods: carton, barcode_prefix: PK2, bin: south}
  - {goods: polybag, barcode_prefix: PK1, bin: north}
  - {goods: polybag, barcode_prefix: PK2, bin: south}
  - {goods: puffed_food, barcode: optional, bin: food}
  - {goods: frozen, barcode: optional, bin: food}
  - {goods: drinks, barcode: optional, bin: food}
  - {goods: facial_toiletries, barcode: optional, bin: household}
  - {goods: stationery, barcode: optional, bin: household}
  - {goods: laundry, barcode: optional, bin: household}
  - {goods: paper_products, barcode: optional, bin: household}
  - {goods: misc, barcode: optional, bin: household}
