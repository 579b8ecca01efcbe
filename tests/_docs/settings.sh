blessim new s51/hello
