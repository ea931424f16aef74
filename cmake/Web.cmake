# Bundles web/src, and compiles the result into the library `kerf_web`, so that `kerf` is one file.
find_program(NPM npm REQUIRED)
set(web_source ${PROJECT_SOURCE_DIR}/web)
set(web_build ${PROJECT_BINARY_DIR}/web)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web_source}/src/*)

add_custom_command(
  OUTPUT ${web_build}/node_modules/.package-lock.json
  COMMAND ${CMAKE_COMMAND} -E copy ${web_source}/package.json ${web_source}/package-lock.json
          ${web_build}
  COMMAND ${NPM} ci --prefix ${web_build} --omit=dev --ignore-scripts --no-audit --no-fund --silent
  DEPENDS ${web_source}/package-lock.json
  COMMENT "Installing the report's packages"
  VERBATIM)
file(MAKE_DIRECTORY ${web_build})

add_custom_command(
  OUTPUT ${web_build}/assets.cpp
  BYPRODUCTS ${web_build}/report.js ${web_build}/report.css
             ${web_build}/dashboard.js ${web_build}/dashboard.css
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${web_build}/node_modules
          ${web_build}/node_modules/.bin/esbuild ${web_source}/src/report.ts
          dashboard=${web_source}/src/dashboard/main.ts --bundle --minify
          --target=es2020 --loader:=text --log-level=warning --outdir=${web_build}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${web_build} -P ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  DEPENDS ${web_files} ${web_build}/node_modules/.package-lock.json
          ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  COMMENT "Bundling the pages' scripts"
  VERBATIM)

add_library(kerf_web STATIC ${web_build}/assets.cpp)
target_include_directories(kerf_web PRIVATE ${PROJECT_SOURCE_DIR}/src)
