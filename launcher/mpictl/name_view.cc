#include "launcher/mpictl/name_view.h"

#include "launcher/common/job_view.h"
#include "launcher/common/json.h"
#include "proto/job_spec.h"

namespace mpid::launcher {

std::string NamesAsTable(const v1::NameList& list) {
  std::vector<Row> rows = {{"NAME", "USER", "JOB", "HOST", "PORT"}};
  for (const v1::PublishedName& name : list.names()) {
    rows.push_back({name.name(), UserName(name.uid()), proto::JobName(name.job_id()), name.host(),
                    name.port()});
  }
  return Table(std::move(rows));
}

std::string NamesAsJson(const v1::NameList& list) {
  Json names = Json::array();
  for (const v1::PublishedName& name : list.names()) {
    names.push_back({
        {"name", name.name()},
        {"uid", name.uid()},
        {"job", proto::JobName(name.job_id())},
        {"host", name.host()},
        {"port", name.port()},
    });
  }
  return Dump({{"names", names}});
}

}  // namespace mpid::launcher
