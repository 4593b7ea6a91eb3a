workspace(name = "mpid")
