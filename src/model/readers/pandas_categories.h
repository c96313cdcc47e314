/* The JSON list of lists in which LightGBM keeps the categories of a pandas frame. */
#ifndef VOLLEY_MODEL_READERS_PANDAS_CATEGORIES_H
#define VOLLEY_MODEL_READERS_PANDAS_CATEGORIES_H

#include "model/draft.h"

/* Reads at most `limit` lists into `lists`, and says how many there were. They point into `draft`. */
volley_status volley_read_pandas_categories(const char *json, volley_draft *draft, volley_values *lists,
                                            int64_t limit, int64_t *count, volley_error *err);

#endif
