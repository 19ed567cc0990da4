// The argument positions at which common programs take an unnamed secret.

export interface ProgramRule {
  /** File names, in lower case and without an extension. */
  programs: string;
  /** The rule applies only to a command that has one of these words. */
  subcommands?: string;
  /** Options whose value is the next word, or is attached. Those that begin with "/" ignore case and allow "-". */
  options?: string;
  /** Options whose value is only ever attached, as in `-pSECRET`. */
  attachedOptions?: string;
  /** Options whose value is a user, this separator and the secret. */
  pairOptions?: [options: string, separator: string];
  /** Consecutive operands: "a|b" is either word, "*" any word, "?" the secret, "^" the start, and "..." skips to the last. */
  operands?: string[];
  /** Matched against each word. Its first group is the secret. */
  wordPattern?: RegExp;
  /** It reads a secret from standard input: always, or if it has one of these words. */
  stdin?: true | string;
  /** Its own options end at the first operand, which starts another program. */
  wrapsCommand?: true;
}

// prettier-ignore
export const PROGRAM_RULES: ProgramRule[] = [
  // Databases and message brokers
  { programs: 'mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlpump mysqlbinlog mysqlslap mysqlsh mysql_upgrade mariadb mariadb-dump mariadb-admin mariadb-check mariabackup xtrabackup', attachedOptions: '-p' },
  { programs: 'mysqladmin mariadb-admin', operands: ['password ?'] },
  { programs: 'mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat mongotop mongofiles cqlsh cypher-shell beeline mydumper myloader mycli couchbase-cli cbq cbbackupmgr influx hdbsql taos', options: '-p' },
  { programs: 'sqlcmd osql bcp isql tsql sqsh mssql-cli', options: '-P -Z -z' },
  { programs: 'isql iusql', operands: ['^ * * ?'] },
  { programs: 'vsql', options: '-w' },
  { programs: 'nodetool', options: '-pw' },
  { programs: 'sqlplus sqlldr rman expdp impdp exp imp sql sqlcl dgmgrl', wordPattern: /^(?:\w+=)?[\w$#]+\/([^@/]+)(?:@|$| as )/di },
  { programs: 'db2', operands: ['using ?'] },
  { programs: 'redis-cli valkey-cli keydb-cli redis-benchmark', options: '-a', operands: ['auth ... ?', 'requirepass|masterauth ?'] },
  { programs: 'neo4j-admin', operands: ['set-initial-password ?'] },
  { programs: 'rabbitmqctl', operands: ['add_user|change_password|authenticate_user * ?'] },
  { programs: 'rabbitmqadmin', options: '-p' },
  { programs: 'mosquitto_pub mosquitto_sub mosquitto_rr mqttx', options: '-P' },
  { programs: 'etcdctl', pairOptions: ['--user', ':'] },
  // HTTP, file transfer and mail
  { programs: 'curl', pairOptions: ['-u -U --user --proxy-user -E --cert', ':'] },
  { programs: 'curl', pairOptions: ['-b --cookie', '='] },
  { programs: 'http https xh httpie', pairOptions: ['-a --auth', ':'] },
  { programs: 'ab', pairOptions: ['-A -P', ':'] },
  { programs: 'lftp', pairOptions: ['-u --user', ','] },
  { programs: 'ncftp ncftpget ncftpput ncftpls', options: '-p' },
  { programs: 'swaks', options: '-ap --ap' },
  { programs: 'sendemail', options: '-xp' },
  { programs: 'blat', options: '-pw' },
  { programs: 'doveadm', subcommands: 'pw', options: '-p' },
  { programs: 'doveadm', operands: ['auth test|login * ?'] },
  { programs: 'imapsync', options: '--password1 --password2' },
  { programs: 'rclone', operands: ['obscure|reveal ?', 'pass|key|token|secret_access_key|client_secret ?'] },
  // Cloud, containers and package registries
  { programs: 'docker podman buildah skopeo nerdctl helm oras crane az oc cf argocd fly tkn pscale regctl', subcommands: 'login auth', options: '-p', stdin: true },
  { programs: 'cf', operands: ['auth|create-user * ?'] },
  { programs: 'az', subcommands: 'sql postgres mysql mariadb', options: '-p' },
  { programs: 'az', subcommands: 'secret', options: '--value' },
  { programs: 'aws', subcommands: 'SecureString', options: '--value' },
  { programs: 'gh glab', subcommands: 'secret', options: '-b --body', stdin: true },
  { programs: 'gh glab', subcommands: 'auth', options: '-t', stdin: true },
  { programs: 'docker podman gcloud wrangler vercel flyctl', stdin: 'secret secrets env' },
  { programs: 'kubectl oc', subcommands: 'secret', wordPattern: /^--from-literal=(?!user(?:name)?=)[^=]+=(.+)/ds },
  { programs: 'vault bao', operands: ['login|unseal ?'] },
  { programs: 'vault bao', subcommands: 'put patch', wordPattern: /^(?!user(?:name)?=)\w+=([^@].*)/ds },
  { programs: 'mc mcli', operands: ['alias set * * * ?', 'host add * * * ?', 'user add * * ?'] },
  { programs: 'doctl k3s rke2', options: '-t' },
  { programs: 'gitlab-runner', subcommands: 'register', options: '-r -t' },
  { programs: 'p4', options: '-P' },
  { programs: 'splunk', pairOptions: ['-auth', ':'] },
  { programs: 'ngrok', operands: ['authtoken|add-authtoken|add-api-key ?'] },
  { programs: 'cloudflared', operands: ['service install ?'] },
  { programs: 'consul', options: '-encrypt' },
  { programs: 'twine poetry uv hatch', subcommands: 'upload publish', options: '-p' },
  { programs: 'poetry', operands: ['config http-basic.* * ?'] },
  { programs: 'nuget dotnet choco', subcommands: 'push apikey delete', options: '-k' },
  { programs: 'dotnet', subcommands: 'source dev-certs', options: '-p' },
  { programs: 'dotnet', operands: ['user-secrets set * ?'] },
  { programs: 'nuget', operands: ['setapikey ?', 'push * ?'] },
  { programs: 'cargo wandb snyk', operands: ['login|auth ?'] },
  { programs: 'composer', operands: ['github-oauth.*|gitlab-token.*|bearer.* ?', 'http-basic.* * ?'] },
  { programs: 'conan', subcommands: 'user login', options: '-p' },
  { programs: 'vsce ovsx npm-cli-login', options: '-p' },
  { programs: 'codecov', options: '-t' },
  { programs: 'pro ua', operands: ['attach ?'] },
  // Remote access, directories, VPN and Wi-Fi
  { programs: 'sshpass', options: '-p', wrapsCommand: true },
  { programs: 'psexec psexec64 paexec pslist pskill psservice psshutdown psinfo rdesktop evil-winrm crackmapexec netexec nxc smbmap winrs', options: '/p' },
  { programs: 'evil-winrm crackmapexec netexec nxc', options: '-H' },
  { programs: 'xfreerdp xfreerdp3 wfreerdp wlfreerdp sdl-freerdp', options: '/p /gp /pth' },
  { programs: 'smbclient rpcclient smbget smbcacls smbtree net samba-tool winexe wmic', pairOptions: ['-U --user', '%'] },
  { programs: 'smbclient', operands: ['^ //.* ?'] },
  { programs: 'samba-tool', operands: ['user create|add * ?'] },
  { programs: 'ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare ldapmodrdn ldappasswd dsconf', options: '-w' },
  { programs: 'ldappasswd', options: '-s -a' },
  { programs: 'slappasswd', options: '-s' },
  { programs: 'teamviewer', operands: ['passwd ?'] },
  { programs: 'x11vnc', options: '-storepasswd' },
  { programs: 'nmcli', operands: ['password|.*\\.(?:psk|password|secrets|wep-key\\d|private-key-password) ?'] },
  { programs: 'wpa_passphrase', operands: ['^ * ?'] },
  { programs: 'wpa_cli', operands: ['psk|password ?'] },
  { programs: 'iwconfig', operands: ['key|enc ?'] },
  { programs: 'iwctl', options: '-P' },
  { programs: 'networksetup', operands: ['-setairportnetwork * * ?', '-addpreferredwirelessnetworkatindex * * * * ?', '-createpppoeservice * * * ?'] },
  { programs: 'rasdial', operands: ['^ * * ?'] },
  { programs: 'vpncmd', options: '/password' },
  { programs: 'ss-local ss-server sslocal ssserver', options: '-k' },
  { programs: 'radtest', operands: ['^ * ?', '^ * * * * ?'] },
  { programs: 'openconnect kinit vncpasswd realm adcli', stdin: true },
  // SNMP and management controllers
  { programs: 'snmpwalk snmpget snmpset snmpgetnext snmpbulkwalk snmpbulkget snmptable snmptrap snmpinform snmpstatus snmpdf net-snmp-create-v3-user', options: '-c -A -X' },
  { programs: 'ipmitool', options: '-P -k -y', operands: ['set password * ?'] },
  { programs: 'racadm ipmipower ipmi-sensors ipmi-chassis ipmiconsole bmc-info ilorest esxcli storcli', options: '-p' },
  // Archivers, documents and key stores
  { programs: '7z 7za 7zr 7zz 7zg rar unrar winrar', attachedOptions: '-p -hp' },
  { programs: 'zip unzip zipcloak', options: '-P' },
  { programs: 'unar lsar', options: '-p' },
  { programs: 'pdftk', operands: ['input_pw|owner_pw|user_pw ?'] },
  { programs: 'pdftotext pdfinfo pdftoppm', options: '-upw -opw' },
  { programs: 'qpdf', operands: ['--encrypt ?', '--encrypt * ?'] },
  { programs: 'openssl', options: '-k -K -hmac', wordPattern: /^(?:pass|hexkey):(.+)/ds, stdin: 'stdin -stdin' },
  { programs: 'openssl', operands: ['passwd ... ?'] },
  { programs: 'ssh-keygen', options: '-N -P' },
  { programs: 'pk12util', options: '-W -K' },
  { programs: 'pkcs11-tool veracrypt truecrypt aescrypt', options: '-p' },
  { programs: 'ccrypt ccencrypt ccdecrypt', options: '-K' },
  { programs: 'mcrypt', options: '-k' },
  { programs: 'ykman', options: '-P -m' },
  { programs: 'oathtool', operands: ['... ?'] },
  { programs: 'bw', operands: ['unlock ?', 'login * ?'] },
  { programs: 'ansible-vault', operands: ['encrypt_string ?'], stdin: 'encrypt_string' },
  { programs: 'cryptsetup secret-tool keepassxc-cli ecryptfs-add-passphrase ssh-add', stdin: true },
  { programs: 'pass gopass op zfs', stdin: 'insert signin load-key' },
  { programs: 'gpg gpg2', stdin: '--passphrase-fd --passphrase-fd=0' },
  // Unix accounts
  { programs: 'useradd usermod groupadd groupmod', options: '-p' },
  { programs: 'htpasswd', subcommands: '-[A-Za-z]*b[A-Za-z]*', operands: ['... ?'] },
  { programs: 'mosquitto_passwd', subcommands: '-b', operands: ['... ?'] },
  { programs: 'mkpasswd', operands: ['... ?'] },
  { programs: 'grafana-cli grafana', operands: ['reset-admin-password ?'] },
  { programs: 'pihole', operands: ['setpassword|-p ?'] },
  { programs: 'sudo', stdin: '-[a-zA-Z]*S[a-zA-Z]* --stdin', wrapsCommand: true },
  { programs: 'passwd chpasswd smbpasswd htpasswd saslpasswd2 su pdbedit', stdin: true },
  // Windows
  { programs: 'net net1', operands: ['user * ?', 'use \\\\\\\\.* ?', 'use * \\\\\\\\.* ?'] },
  { programs: 'schtasks cmdkey signtool certutil taskkill tasklist systeminfo getmac gpresult driverquery', options: '/p /rp' },
  { programs: 'bitsadmin', operands: ['/setcredentials * * * * ?'] },
  { programs: 'netdom', options: '/pd /po /passwordd /passwordo' },
  { programs: 'manage-bde', options: '/rp' },
  { programs: 'autologon autologon64', operands: ['^ * * ?'] },
  { programs: 'nssm', operands: ['objectname * ?'] },
  { programs: 'slmgr', options: '/ipk' },
  { programs: 'convertto-securestring', options: '/string', operands: ['^ ?'], stdin: true },
  // macOS
  { programs: 'security', subcommands: 'add-.*-password', options: '-w -p -X' },
  { programs: 'security', subcommands: '(?:unlock|create)-keychain set-keychain-password', options: '-p -o' },
  { programs: 'security', subcommands: 'import export', options: '-P' },
  { programs: 'security', subcommands: 'set-key-partition-list', options: '-k' },
  { programs: 'dscl', options: '-P', operands: ['-?passwd|-?authonly * ?', '-?passwd * * ?'] },
  { programs: 'dsconfigad altool', options: '-p' },
  { programs: 'kickstart', options: '-vncpw' },
  { programs: 'hdiutil diskutil', stdin: '-stdinpass -stdinpassphrase' },
];
