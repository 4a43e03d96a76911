find_package(tomlplusplus REQUIRED)

# Each file of recipes/ becomes a built-in recipe of that name.
file(GLOB recipe_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/recipes/*.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipe_files})
list(TRANSFORM recipe_files REPLACE "^.*/(.*)\\.toml$" "\\1" OUTPUT_VARIABLE recipe_names)
list(SORT recipe_names)
foreach(name IN LISTS recipe_names)
  file(READ ${PROJECT_SOURCE_DIR}/recipes/${name}.toml text)
  string(APPEND builtin_recipes "{\"${name}\", R\"toml(${text})toml\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_recipes.inc CONTENT "@builtin_recipes@" @ONLY)

paceline_library(recipe
  SOURCES
    compound_fields.cpp data_fields.cpp fields.cpp finish.cpp keys.cpp names.cpp overrides.cpp
    print.cpp read.cpp recipe.cpp settings.cpp value.cpp
  PUBLIC paceline_base
  PRIVATE tomlplusplus::tomlplusplus)
target_include_directories(paceline_recipe PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
