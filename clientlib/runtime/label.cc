#include "clientlib/runtime/label.h"

#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

ops::ShownList<ops::Label>& Labels() { return Driver().endpoint().debug_state.labels; }

}  // namespace

Label::Label(const ops::Label& content) : content_(RankPool().New<ops::Label>(content)) {
  Labels().Insert(*content_);
}

Label::~Label() {
  Labels().Remove(*content_);
  RankPool().Delete(content_);
}

void Label::SetGroups(const ops::Members& group, const ops::Members& remote) {
  Labels().Change([&] {
    content_->group = group;
    content_->remote = remote;
  });
}

void Label::SetName(std::string_view name) {
  Labels().Change([&] { content_->name.Set(name); });
}

void Label::SetOperation(const ops::Operation* operation) {
  Labels().Change([&] {
    content_->operation =
        operation != nullptr ? shm::RefTo(operation) : shm::Ref<const ops::Operation>();
  });
}

}  // namespace mpid::lib
