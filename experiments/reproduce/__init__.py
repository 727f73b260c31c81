"""The experiments of Yamamoto and Hara's paper, and the example in DiCiccio et al.'s slides."""
