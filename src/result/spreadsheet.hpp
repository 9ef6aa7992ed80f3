// Tables as spreadsheets save them and people type them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct CsvRow {
  int line;                        // Where it starts, counted from 1.
  std::vector<std::string> cells;  // Trimmed, and without the empty ones at the end.
};

// RFC 4180, with any line ending and with or without UTF-8's byte order mark. Rows with no text are
// left out. Throws UsageError for UTF-16 or a workbook, and for a quote that is never closed.
std::vector<CsvRow> split_csv(std::string_view text, char separator);

// "4096", "4096.00", "4.096e+03", "4,096", "4 096". "32.000" is 32 in one country and 32,000 in the
// next, so it is refused; so is "32,000", unless commas also separate the cells. Throws UsageError.
std::int64_t parse_whole_number(std::string_view written, char separator);

// "fp16" for "Half" or "torch.float16". A name that it does not know is only put in lower case.
std::string plain_dtype(std::string_view written);

}  // namespace assay
