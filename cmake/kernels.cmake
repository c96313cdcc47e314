# Adds src/kernels to volley_objects. Only an instruction set's own file gets its compiler flags.
