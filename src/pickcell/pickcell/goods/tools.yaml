# The shipped end effectors, and the goods that each takes unless a sorting file says otherwise.
tools:
  v_fingers: {grasp: fingers, goods: [facial_toiletries]}
  adaptive_gripper: {grasp: fingers, goods: [frozen]}
  two_hand_clamp: {grasp: clamp, goods: [stationery]}
  three_jaw_suction: {grasp: jaws_and_suction, goods: [drinks]}
  hydraulic_gripper: {grasp: clamp, goods: [laundry]}
  soft_suction: {grasp: suction, goods: [puffed_food]}
  telescopic_splint: {grasp: clamp, goods: [paper_products, carton]}
  bionic_hand: {grasp: fingers, goods: [misc]}
