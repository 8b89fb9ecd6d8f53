# Spin models of the scheduler's protocols. Each must hold as it is, and break with each of its
# BROKEN_ macros, which shows that it can see such a mistake.
function(barrow_add_model_test name expected model)
  add_test(NAME model/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-model ${expected}
                                      ${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml ${ARGN})
  set_tests_properties(model/${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 LABELS model)
endfunction()

barrow_add_model_test(park holds park)
barrow_add_model_test(idle/any_one_event holds idle -DEVENTS=1)
barrow_add_model_test(idle/two_wake_ups holds idle -DKINDS=QUEUES)

foreach(model park idle)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model}.pml)
  file(READ ${model}.pml text)
  string(REGEX MATCHALL "BROKEN_[A-Z_]+" mistakes "${text}")
  list(REMOVE_DUPLICATES mistakes)
  foreach(mistake IN LISTS mistakes)
    string(TOLOWER ${mistake} name)
    barrow_add_model_test(${model}/${name} breaks ${model} -D${mistake})
  endforeach()
endforeach()
