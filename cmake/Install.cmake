# What `cmake --install` and CPack lay out, and, as the component `python`, what a wheel holds.

set(modules)
foreach(module IN ITEMS paceline_mpi paceline_cuda)
  if(TARGET ${module})
    list(APPEND modules ${module})
  endif()
endforeach()

# paceline_printout(FILE FOLDER ARGUMENT...) installs what the program prints for those arguments.
function(paceline_printout file folder)
  set(made ${PROJECT_BINARY_DIR}/printouts/${folder}/${file})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printouts/${folder})
  add_custom_command(OUTPUT ${made} DEPENDS paceline COMMAND paceline ${ARGN} > ${made})
  target_sources(printouts PRIVATE ${made})
  install(FILES ${made} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} COMPONENT help)
endfunction()
add_custom_target(printouts ALL)
paceline_printout(paceline.1 man/man1 manual)
paceline_printout(paceline bash-completion/completions completion bash)
paceline_printout(_paceline zsh/vendor-completions completion zsh)
paceline_printout(paceline.fish fish/vendor_completions.d completion fish)

if(PACELINE_PYTHON)
  set(in_package DESTINATION paceline COMPONENT python EXCLUDE_FROM_ALL)
  install(TARGETS _core paceline ${modules} ${in_package})
  install(DIRECTORY python/paceline/ ${in_package} PATTERN __pycache__ EXCLUDE)
  install(FILES python/_paceline_command.py DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
endif()
if(SKBUILD)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/printouts/ DESTINATION ${SKBUILD_DATA_DIR}/share
    COMPONENT python)
endif()

install(TARGETS paceline ${modules} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS libpaceline EXPORT paceline)
install(DIRECTORY include/paceline TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/paceline)
install(EXPORT paceline FILE paceline-config.cmake NAMESPACE paceline:: DESTINATION ${package_folder})
write_basic_package_version_file(paceline-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/paceline-config-version.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Paceline project")
set(CPACK_PACKAGE_DESCRIPTION
  "Data and a short recipe go in, and a model for PyTorch or ONNX comes out.
This package has the program, the C++ library and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, mpi-default-bin")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS dataset-fashion-mnist)
include(CPack)
