/** FTP, SSH, Telnet, rlogin, Remote Desktop and VNC: normal use is one long connection. */
export const LOGIN_PORTS = new Set([21, 22, 23, 513, 2222, 2323, 3389, 5900, 5901]);
/** Browsers and apps open many short connections to these and to proxies. */
export const WEB_PORTS = new Set([80, 443, 1080, 3128, 8000, 8080, 8443]);
/** What worms look for across the internet: the login ports, Windows' own, Android's debugger and databases. */
export const WORM_PORTS = new Set([...LOGIN_PORTS, 135, 139, 445, 1433, 3306, 5555, 6379]);
/** DNS, DHCP, NTP, NetBIOS and DNS over TLS, which every host contacts periodically. */
export const INFRASTRUCTURE_PORTS = new Set([53, 67, 68, 123, 137, 138, 547, 853]);
/** Start of the range from which operating systems assign client ports. */
export const FIRST_EPHEMERAL_PORT = 32_768;
