/* The plain walk: one row down one tree, straight from the spec. It defines what a forest means. */
#ifndef VOLLEY_MODEL_FOREST_PLAIN_H
#define VOLLEY_MODEL_FOREST_PLAIN_H

#include "model/engine.h"

#define VOLLEY_TINY 1e-35F

/* `x` is the value of the split's feature. */
bool volley_goes_left(const volley_spec *spec, const volley_node *split, double x);

/* NULL if memory runs out. */
volley_engine *volley_plain_engine(const volley_spec *spec, volley_arena *arena);

#endif
