# What each shipped class of goods looks like, in words. Each phrase completes "a photo of ...".
# The eight classes of goods follow the table in the paper on goods and grippers. docs/goods.md says how to reword them.
classes:
  carton:
    [a cardboard shipping box, a brown corrugated carton sealed with tape, a parcel box with a shipping label,
     a delivered package in a cardboard box, a white cardboard box with a shipping label]
  polybag:
    [a plastic mailing bag with a shipping label, a poly mailer, a parcel in a plain plastic courier bag,
     a soft plastic-wrapped package with a barcode label]
  envelope:
    [a paper envelope, a padded envelope with an address label, a flat cardboard document mailer]
  facial_toiletries:
    [a tube of facial cleanser, sunscreen, a jar of face cream, eye cream, a bottle of skin lotion, facial serum,
     micellar water or facial toner, a face mask sheet pack, a skin care product, a bottle of shampoo, shower gel,
     a bar of soap, toothpaste]
  frozen:
    [a pack of frozen food, a bag of frozen dumplings, frozen spring rolls, a pack of chilled sausages,
     a pack of frozen meatballs or fish balls, frozen seafood, a bag of frozen vegetables, frozen french fries,
     a frozen ready meal, a frozen pizza, a tub of ice cream, a pack of chilled meat, chilled fresh noodles or tofu,
     frozen steamed buns]
  stationery:
    [a box of crayons, pencils, coloured pencils, ballpoint pens, markers or highlighters, an eraser, a notebook,
     a stapler, scissors, a ruler, a roll of adhesive tape, a glue stick, sticky notes, a ring binder or file folder,
     paper clips or binder clips, office supplies]
  drinks:
    [a bottle of soft drink, a can of soda, a bottle of drinking water, a bottle of fruit juice, a carton of juice,
     a bottle of iced tea, an energy drink, beer, a bottle of wine, a bottle of spirits, a multipack of drinks]
  laundry:
    [a bottle of laundry detergent, a refill pouch of liquid laundry detergent, a bag of washing powder,
     fabric softener, laundry bleach or stain remover, laundry capsules]
  puffed_food:
    [a bag of potato chips, a bag of puffed snacks, a tube of crisps, a pack of biscuits, a box of crackers,
     a pack of cookies, rice crackers, packaged snack cakes or pastries, wafers, a bag of roasted nuts, popcorn,
     a box of snack bars]
  paper_products:
    [a pack of toilet paper, a box of facial tissues, a roll of paper towels, paper napkins, a pack of wet wipes,
     a pack of sanitary pads, a pack of diapers]
  misc:
    [clothes hangers, a cleaning brush, a toothbrush, wall hooks, a keychain, a table lamp, a mug, a kitchen utensil,
     a pot or pan, a storage box or basket, a hand tool, a power tool, an umbrella, a clock, a picture frame,
     a small electronic device, a household item, a roll of bin bags or food bags]
  # Goods of no class. They keep their likes from being taken for the nearest class.
  unknown:
    [a bottle of cooking oil, a bottle of sauce, a bottle of fish sauce or soy sauce, ketchup, mayonnaise, vinegar,
     a jar of jam or honey, peanut butter, a tin of canned food, tinned fish, a bag of rice, a bag of flour,
     a bag of sugar or salt, spices or seasoning powder, dried pasta, instant noodles, dried beans,
     a box of breakfast cereal, a pack of coffee, a box of tea bags, milk powder, condensed milk or cream, cheese,
     yoghurt, a baking or dessert mix, sweets, a bar of chocolate, fresh fruit, fresh vegetables, eggs, bread, pet food,
     medicine or vitamins, dishwashing liquid, a household cleaner, a book, a toy, clothing, shoes, a car part,
     a piece of furniture, a person, an animal, a landscape, an empty surface, random noise]
