// The calls that pick a predefined datatype by its properties.
#pragma once

#include <vector>

#include "clientlib/datatype/datatype.h"

namespace mpid::lib {

Datatype& TypeMatchSize(TypeClass type_class, int size);

// Null if no predefined pair has these members.
Datatype* TypeGetValueIndex(const Datatype& value, const Datatype& index);

// The value and index types of a predefined pair; none for any other type.
std::vector<Datatype*> MembersOfPair(const Datatype& type);

// Either argument may be kUndefined.
Datatype& TypeCreateF90Real(int precision, int range);
Datatype& TypeCreateF90Complex(int precision, int range);
Datatype& TypeCreateF90Integer(int range);

}  // namespace mpid::lib
