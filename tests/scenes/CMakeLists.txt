# Incidents for barrow why: each file of programs/ is the test scene/NAME, on barrow and off it.

barrow_build_folder(programs incidents INCLUDE ${PROJECT_SOURCE_DIR}/tests/cases)

file(GLOB java_scenes CONFIGURE_DEPENDS programs/*.java)
find_program(JAVAC javac)
if(JAVAC)
  add_custom_command(OUTPUT classes/built DEPENDS ${java_scenes} VERBATIM
    COMMAND ${JAVAC} -d classes ${java_scenes}
    COMMAND ${CMAKE_COMMAND} -E touch classes/built)
  add_custom_target(incidents_in_java ALL DEPENDS classes/built)
else()
  set(java_scenes "")
endif()

file(GLOB scenes CONFIGURE_DEPENDS programs/*.c programs/*.py)
foreach(scene IN LISTS scenes java_scenes)
  cmake_path(GET scene STEM name)
  barrow_add_test(scene/${name} SECONDS 60 LABELS scene
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/judge ${PROJECT_BINARY_DIR} ${scene})
endforeach()

# These keep the processors busy for long, or boot a guest: ctest -L slow
function(barrow_add_server_scene name script)
  barrow_add_test(scene/${name} SECONDS 300 LABELS slow
    ENVIRONMENT BUILD=${PROJECT_BINARY_DIR} COMMAND bash ${script})
  set_tests_properties(scene/${name} PROPERTIES RUN_SERIAL ON)
endfunction()
barrow_add_scripts(servers barrow_add_server_scene)
barrow_add_test(scene/quota_in_guest SECONDS 900 LABELS slow
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/quota-in-guest ${PROJECT_BINARY_DIR})
