# Writes FOLDER/assets.cpp, which defines what src/sim/report/assets.h declares.
set(code "#include \"sim/report/assets.h\"\n")

function(embed function file)
  file(READ "${FOLDER}/${file}" hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(code "${code}std::string_view kerf::${function}() { return \"${escaped}\"; }\n" PARENT_SCOPE)
endfunction()

embed(report_script report.js)
embed(report_styles report.css)
embed(dashboard_script dashboard.js)
embed(dashboard_styles dashboard.css)
file(WRITE "${FOLDER}/assets.cpp" "${code}")
