// Attributes of communicators as C sees them: a predefined one is the address of an int.
#pragma once

#include "clientlib/comm/comm.h"

namespace mpid::lib::abi {

// Whether there is one.
bool GetAttribute(Comm& comm, const Keyval& key, void*& value);

}  // namespace mpid::lib::abi
