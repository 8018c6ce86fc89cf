Answer answer
string goods
float64 score
string tool    # Empty if no tool is configured for the goods.
string grasp
