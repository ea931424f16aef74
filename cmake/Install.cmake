# `cmake --install`, and the .deb that CPack makes of the same files.
install(TARGETS kerf DESTINATION bin)
if(KERF_BUILD_AGENT)
  install(TARGETS kerf-agent DESTINATION bin)
  # The agent looks for them at ../lib/kerf, whatever the system calls its library folder.
  install(TARGETS kerf_fake_nvml kerf_limit kerf_fake_cuda LIBRARY DESTINATION lib/kerf NAMELINK_SKIP)
  install(TARGETS kerf-probe DESTINATION lib/kerf)
endif()

set(extras ${PROJECT_BINARY_DIR}/extras)
file(MAKE_DIRECTORY ${extras})
file(CREATE_LINK kerf ${extras}/kubectl-kerf SYMBOLIC)
file(WRITE ${extras}/kubectl_complete-kerf "#!/bin/sh\nexec kubectl-kerf __complete \"$@\"\n")
install(PROGRAMS ${extras}/kubectl-kerf ${extras}/kubectl_complete-kerf DESTINATION bin)

function(install_completion shell folder name)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:kerf>\" completion ${shell}
                OUTPUT_FILE \"${extras}/${name}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${extras}/${name} DESTINATION share/${folder})
endfunction()
install_completion(bash bash-completion/completions kerf)
install_completion(zsh zsh/vendor-completions _kerf)
install_completion(fish fish/vendor_completions.d kerf.fish)

install(DIRECTORY deploy examples DESTINATION share/kerf)
install(DIRECTORY docs DESTINATION share/doc/kerf)
install(FILES README.md LICENSE DESTINATION share/doc/kerf)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Kerf project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU scheduler for Kubernetes, with its node agent")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
