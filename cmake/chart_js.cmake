# Builds Chart.js into the program, for the curves of the HTML report.

find_file(ASSAY_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "The minified Chart.js, version 3")
if(ASSAY_CHART_JS)
  file(STRINGS ${ASSAY_CHART_JS} chart_js_banner LIMIT_INPUT 200 REGEX "Chart\\.js v3\\.")
endif()
if(chart_js_banner)
  embed(chart.js ${ASSAY_CHART_JS})
else()
  message(WARNING "Chart.js 3 was not found, so HTML reports will have no curves. "
                  "Install libjs-chart.js, or give -DASSAY_CHART_JS=PATH/chart.min.js.")
endif()
