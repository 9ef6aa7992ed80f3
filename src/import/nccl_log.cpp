#include "import/nccl_log.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "device/collectives.hpp"
#include "import/log.hpp"
#include "result/errors.hpp"
#include "result/text.hpp"

namespace assay::importing {
namespace {

constexpr std::size_t kMostColumns = 64;
constexpr double kMostRanks = 1e6;

bool is_type(std::string_view word) {
  return std::ranges::count(kCollectiveTypes, word, &CollectiveType::alias) > 0 || word == "int" ||
         word == "char";
}

// A row is printed in pieces, so NCCL's "HOST:PID:TID [0] NCCL INFO ..." may start in the middle of
// one, with no space before it. Gives what stands before such a message.
std::optional<std::string_view> before_message(std::string_view line, std::string_view host) {
  const std::size_t mark = std::min(line.find(" NCCL INFO"), line.find(" NCCL WARN"));
  if (mark == std::string_view::npos) return std::nullopt;
  line = line.substr(0, line.rfind(" [", mark));
  const std::size_t word = line.rfind(' ') + 1;
  std::string_view glued = line.substr(word, line.find(':', word) - word);
  if (!host.empty() && glued.ends_with(host)) {
    glued.remove_suffix(host.size());
  } else {
    glued = glued.substr(0, glued.starts_with("N/A") ? 3 : glued.find_first_not_of("-.0123456789"));
  }
  return line.substr(0, word + glued.size());
}

class Reader {
 public:
  void read(std::string_view line, int line_number) {
    const auto before = before_message(line, log_.host);
    Words words = words_of(before.value_or(line));
    if (words.size() > kMostColumns) return;
    if (!before) read_remark(line, words);
    // Whatever stands before the size, the count and the type is a launcher's prefix.
    const auto type = std::ranges::find_if(words, is_type);
    if (type - words.begin() >= 2 && type != words.end() && number(type[-1]) && number(type[-2]) &&
        !columns_.empty()) {
      drop_row();
      row_line_ = line_number;
      row_.assign(type - 2, words.end());
    } else if (!row_.empty() && !words.empty() && (number(words[0]) || words[0] == "N/A")) {
      row_.insert(row_.end(), words.begin(), words.end());
    }
    if (!row_.empty() && row_.size() >= columns_.size()) take_row();
  }

  NcclLog finish() {
    drop_row();
    std::erase_if(log_.tables, [](const NcclTable& table) { return table.rows.empty(); });
    return std::move(log_);
  }

 private:
  // What a test says of itself comes before its table's heading.
  void read_remark(std::string_view line, const Words& words) {
    const auto at = [&](std::string_view word) { return std::ranges::find(words, word); };
    for (const std::string_view word : words) {
      const std::size_t end = word.find("_perf");
      if (end == std::string_view::npos || after(line, "concluded")) continue;
      next_.operation = word.substr(0, end).substr(word.rfind('/', end) + 1);
    }
    if (const auto rank = at("Rank"); words.end() - rank > 1 && at("device") != words.end()) {
      const auto index = number(rank[1]);
      if (index >= 0 && index < kMostRanks)
        next_.ranks = std::max(next_.ranks, static_cast<int>(*index) + 1);
      if (index == 0 && words.end() - at("on") > 1) {
        log_.host = at("on")[1];
        log_.device = after(after(line, " device ").value_or(""), "]").value_or("");
      }
    } else if (at("size") != words.end() && at("busbw") != words.end()) {
      if (at("cputime") != words.end())
        throw UsageError("its times are the CPU's: run nccl-tests without -C");
      drop_row();
      columns_.assign(at("size"), words.end());
      std::erase(columns_, "timestamp");
      log_.tables.push_back(std::exchange(next_, {}));
    } else if (const auto verdict = after(line, "Out of bounds values");
               verdict && !log_.tables.empty()) {
      drop_row();
      log_.tables.back().finished = true;
      log_.tables.back().failed = after(*verdict, "FAILED").has_value();
    }
  }

  void drop_row() {
    if (!row_.empty()) log_.damaged_lines.push_back(row_line_);
    row_.clear();
  }

  // Nothing if its figures do not fit each other, as when another rank's output ran into them.
  std::optional<NcclRun> run_at(std::size_t column, double bytes) const {
    if (column + 3 >= columns_.size()) return std::nullopt;
    const auto micros = number(row_[column]);
    const auto algbw = number(row_[column + 1]);
    const auto busbw = number(row_[column + 2]);
    if (!(micros > 0 && algbw >= 0 && busbw >= 0)) return std::nullopt;
    if (std::abs(bytes / *micros / 1e3 - *algbw) > 0.011 + 0.02 * *algbw) return std::nullopt;
    // The old "error" column is the largest rounding error, which the summary judges.
    return NcclRun{*micros * 1e-6, *algbw, *busbw,
                   columns_[column + 3] == "#wrong" && number(row_[column + 3]) > 0};
  }

  void take_row() {
    NcclRow row{number(row_[0]).value_or(0), std::string(row_[2])};
    std::size_t runs = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] == "redop" && row_[i] != "none") row.reduction = row_[i];
      if (columns_[i] == "root")
        row.root = static_cast<int>(std::clamp(number(row_[i]).value_or(-1), -1.0, kMostRanks));
      if (columns_[i] == "time" && runs < row.runs.size()) row.runs[runs++] = run_at(i, row.bytes);
    }
    if (runs == 0 || !row.runs[0] || !row.runs[runs - 1]) return drop_row();
    row_.clear();
    log_.tables.back().rows.push_back(std::move(row));
  }

  NcclLog log_;
  NcclTable next_;
  Words columns_;
  Words row_;
  int row_line_ = 0;
};

}  // namespace

NcclLog read_nccl_log(std::string_view text) {
  Reader reader;
  for (int line = 1; !text.empty(); ++line) reader.read(take_line(text), line);
  return reader.finish();
}

}  // namespace assay::importing
