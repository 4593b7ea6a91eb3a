// Shows a communicator or a request to the worker, for as long as this lives.
#pragma once

#include <string_view>

#include "ops/endpoint/debug_state.h"

namespace mpid::lib {

class Label {
 public:
  explicit Label(const ops::Label& content = {});
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  ~Label();

  const ops::Label& content() const { return *content_; }
  void SetGroups(const ops::Members& group, const ops::Members& remote);
  void SetName(std::string_view name);
  void SetOperation(const ops::Operation* operation);

 private:
  ops::Label* content_;
};

}  // namespace mpid::lib
