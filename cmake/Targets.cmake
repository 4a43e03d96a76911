# paceline_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) builds src/NAME as paceline_NAME.
function(paceline_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  add_library(paceline_${name} STATIC ${ARG_SOURCES})
  target_include_directories(paceline_${name}
    PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(paceline_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# paceline_stand_alone(TARGET) gives it a hidden copy of the C++ runtime, so that a package runs
# where the system's is older than the compiler's. The sanitizers must see the real one.
function(paceline_stand_alone target)
  if(NOT PACELINE_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  endif()
endfunction()

# paceline_schema(NAME) builds NAME.proto as paceline_NAME_schema, whose header is <NAME.pb.h>.
function(paceline_schema name)
  # From version 22 on, only its own package names the libraries that it needs. Debian has none.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    find_package(Protobuf REQUIRED)
  endif()
  set(made ${PROJECT_BINARY_DIR}/schemas)
  file(MAKE_DIRECTORY ${made})
  add_custom_command(OUTPUT ${made}/${name}.pb.cc ${made}/${name}.pb.h DEPENDS ${name}.proto
    COMMAND protobuf::protoc --cpp_out=${made} -I${CMAKE_CURRENT_SOURCE_DIR} ${name}.proto)
  add_library(paceline_${name}_schema STATIC ${made}/${name}.pb.cc)
  target_include_directories(paceline_${name}_schema SYSTEM PUBLIC ${made})
  target_link_libraries(paceline_${name}_schema PUBLIC protobuf::libprotobuf)
  add_dependencies(schemas paceline_${name}_schema)
endfunction()
add_custom_target(schemas)

# paceline_test(NAME SOURCES ... LIBRARIES ...) builds tests/NAME as the program NAME_test.
function(paceline_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} test_support GTest::gmock_main)
  # Test bodies take far longer to optimise than to run.
  target_compile_options(${name}_test PRIVATE -O0)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
    PROPERTIES TIMEOUT 300)
endfunction()
