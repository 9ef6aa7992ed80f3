#pragma once

#include <string>
#include <vector>

#include "report/csv.hpp"
#include "report/format.hpp"
#include "result/json.hpp"

namespace assay {

// What a model says, in each of the forms that it can be printed in.
struct Answer {
  Document document;
  Attributes figures;  // JSON's top level,
  Listing lists;       // and its arrays.
  std::vector<std::string> columns;
  std::vector<Attributes> rows;  // For CSV.
  std::string page;              // Made only when HTML is asked for.
};

inline std::string render(const Answer& answer, Format format) {
  if (format == Format::kJson) return to_json(answer.figures, answer.lists);
  if (format == Format::kCsv) return to_csv(answer.columns, answer.rows);
  if (format == Format::kHtml) return answer.page;
  return render(answer.document, format);
}

}  // namespace assay
