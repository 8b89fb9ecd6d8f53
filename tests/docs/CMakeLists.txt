# The manual against the product: each script here is the test docs/NAME. command/manual checks the
# commands and their flags.

add_executable(docs_list_settings list_settings.c ${PROJECT_SOURCE_DIR}/shim/load/settings.c)
target_link_libraries(docs_list_settings PRIVATE barrow_options)
set_target_properties(docs_list_settings PROPERTIES OUTPUT_NAME list_settings)

barrow_add_suite(docs 120)
