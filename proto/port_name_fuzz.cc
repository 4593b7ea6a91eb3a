// Any text is either no port's name, or the name of a port that is written and read back unchanged.
#include <tuple>

#include "proto/port_name.h"
#include "tests/fuzz.h"

void mpid::FuzzOne(std::string_view input) {
  const std::optional<proto::PortName> port = proto::PortName::Parse({input.data(), input.size()});
  if (!port) return;
  const std::optional<proto::PortName> again = proto::PortName::Parse(port->ToString());
  const auto fields = [](const proto::PortName& name) {
    return std::tie(name.host, name.job, name.node, name.machine, name.token);
  };
  REQUIRE(again && fields(*again) == fields(*port));
}
