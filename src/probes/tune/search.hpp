// Which plans of a tiled addition to try, and in what order. It never sees a device.
#pragma once

#include <functional>
#include <vector>

#include "device/tiled_add.hpp"
#include "result/attributes.hpp"

namespace assay {

// `pins` holds what the user has fixed, and 0 for the rest.
class PlanSearch {
 public:
  PlanSearch(const AddPlan& pins, const AddChoices& choices, std::int64_t elements)
      : pins_(pins), choices_(choices), elements_(elements) {}

  // Tiles of 16,384 elements and one slice of 262,144 a task, as far as the pins allow.
  AddPlan default_plan() const;

  // Calls `rate` once for each plan that it tries, with a guess at how far along it is; 0 stands
  // for a refusal. Gives the plans that ran, best first.
  std::vector<AddPlan> run(const std::function<double(const AddPlan&, double done)>& rate) const;

 private:
  AddPlan settled(AddPlan plan) const;
  std::vector<AddPlan> grid() const;
  std::vector<AddPlan> neighbours(const AddPlan& plan) const;

  AddPlan pins_;
  AddChoices choices_;
  std::int64_t elements_;
};

Attributes where_of(const AddPlan& plan);

}  // namespace assay
