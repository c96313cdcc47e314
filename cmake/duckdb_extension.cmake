# DuckDB loads a shared library only under this name, and with 512 bytes appended: eight fields of 32 (three
# unused, the kind of API, two versions, the platform and a magic number), then room for a signature.
set(duckdb_footer "import sys
fields = [b'', b'', b'', b'C_STRUCT', b'v${PROJECT_VERSION}', b'v1.2.0', b'any', b'4']
with open(sys.argv[1], 'ab') as file:
    file.write(b''.join(field.ljust(32, bytes(1)) for field in fields) + bytes(256))
")
file(WRITE ${CMAKE_BINARY_DIR}/duckdb_footer.py "${duckdb_footer}")

add_library(duckdb_entry MODULE src/python/functions/duckdb/entry.c)
set_target_properties(duckdb_entry PROPERTIES PREFIX "" OUTPUT_NAME volley SUFFIX .duckdb_extension)
add_custom_command(TARGET duckdb_entry POST_BUILD
  COMMAND Python::Interpreter ${CMAKE_BINARY_DIR}/duckdb_footer.py $<TARGET_FILE:duckdb_entry>)

# Installed as a plain file, since stripping it would drop those bytes.
install(PROGRAMS $<TARGET_FILE:duckdb_entry> DESTINATION volley COMPONENT python)
