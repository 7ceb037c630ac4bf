const STATE = `# The state of a robot.

# At rest.
uint8 IDLE = 0
string LABEL="a # b" # Not all is a comment.
int64 MASK=-0x10
std_msgs/Header header
builtin_interfaces/msg/Duration age
byte raw 010
char letter 65
bool armed TRUE  # Whether it may move.
                 # See the manual */
float32 speed -1
float64[3] gains [ 1, 2.5, -3e2 ]
int32[<=2] none []
bool[] flags [true, 0]
string<=5[] names ["a, b", 'c"d', e]
wstring title héllo
uint64 sequence 18446744073709551615
Part[2] class
Part default
`;

/** The files of a ROS 2 package, whose name is a keyword of IDL and is not that of its folder. */
export const PACKAGE = {
  "robot/package.xml":
    '<?xml version="1.0"?>\n<package format="3"><!-- <name>no</name> --><name> map </name></package>',
  "robot/msg/State.msg": STATE,
  "robot/msg/Part.msg": "",
  "robot/srv/Reset.srv": "# Starts again.\n\n---\nint8 FAILED=-1\nmap/Part part\n",
  "robot/action/Dock.action": "geometry_msgs/Point target\n---\nbool docked\n---\nfloat32 left 1.5\n",
};
