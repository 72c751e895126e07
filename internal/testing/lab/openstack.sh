#!/usr/bin/env bash
# A real OpenStack control plane on 127.0.0.1. See OPENSTACK.md.
set -euo pipefail

HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
LAB_DIR=$(realpath -m "${LAB_DIR:-${TMPDIR:-/tmp}/unmoor-lab/openstack}")
PYTHON=/usr/bin/python3
POLICY=/usr/sbin/policy-rc.d

ALL_SERVICES=(keystone neutron octavia placement glance nova cinder heat magnum barbican designate manila swift)
# A program listens on LAB_PORT_BASE plus its position in this list.
LISTENERS=(
	keystone neutron octavia placement glance nova cinder heat magnum barbican designate
	mariadb memcached rabbitmq epmd erlang manila swift swift_{account,container,object}
)
declare -A NEEDS=(
	[octavia]="neutron"
	[nova]="neutron placement glance"
	[magnum]="neutron octavia placement glance nova cinder heat"
	[manila]="neutron"
)
# Daemons other than the APIs. A name starts with its service's.
declare -A WORKERS=(
	["octavia-worker"]=octavia.cmd.octavia_worker:main
	["octavia-agent"]=labstack.ovn_hooks:octavia_agent
	["nova-conductor"]=nova.cmd.conductor:main
	["nova-scheduler"]=nova.cmd.scheduler:main
	["nova-compute"]=nova.cmd.compute:main
	["cinder-scheduler"]=cinder.cmd.scheduler:main
	["cinder-volume"]=cinder.cmd.volume:main
	["cinder-backup"]=labstack.cinder_backup:main
	["manila-scheduler"]=manila.cmd.scheduler:main
	["manila-share"]=manila.cmd.share:main
	["heat-engine"]=heat.cmd.engine:main
	["magnum-conductor"]=labstack.magnum_hooks:conductor
	["designate-central"]=designate.cmd.central:main
	["designate-worker"]=labstack.designate_hooks:worker
)
# The queue that a worker reads from once it is ready.
declare -A QUEUES=(
	["octavia-worker"]=octavia_provisioning_v2
	["nova-conductor"]=conductor
	["nova-scheduler"]=scheduler
	["nova-compute"]=compute
	["cinder-scheduler"]=cinder-scheduler
	["cinder-volume"]=cinder-volume
	["cinder-backup"]=cinder-backup
	["manila-scheduler"]=manila-scheduler
	["manila-share"]=manila-share
	["heat-engine"]=engine
	["magnum-conductor"]=magnum-conductor
	["designate-central"]=central
	["designate-worker"]=worker
)
# A back end reports to its scheduler when it starts, and next a minute later. A report that nobody
# hears is lost, and until the next one nothing can be placed. So these start after the schedulers.
REPORTERS=" cinder-volume cinder-backup manila-share "
declare -A POOLS=([cinder]=1 [manila]=2)
# Each query finds the operations that a service is in the middle of.
declare -A BUSY=(
	[octavia]="octavia.load_balancer WHERE provisioning_status LIKE 'PENDING%'"
	[nova]="nova.instances WHERE deleted = 0 AND task_state IS NOT NULL UNION SELECT 1 FROM nova_api.build_requests"
	[cinder]="cinder.volumes WHERE NOT deleted AND status LIKE '%ing' UNION SELECT 1 FROM cinder.snapshots WHERE NOT deleted AND status LIKE '%ing'"
	[manila]="manila.share_instances WHERE deleted = 'False' AND status LIKE '%ing' UNION SELECT 1 FROM manila.share_servers WHERE deleted = 'False' AND status LIKE '%ing'"
	[heat]="heat.stack WHERE deleted_at IS NULL AND status = 'IN_PROGRESS'"
	[magnum]="magnum.cluster WHERE status LIKE '%IN_PROGRESS'"
)
PACKAGES=(
	mariadb-server-core mariadb-client-core rabbitmq-server memcached curl openssl
	python3-pymysql python3-memcache python3-openstackclient
	python3-{octavia,heat,magnum,barbican,designate}client "${ALL_SERVICES[@]/#/python3-}"
)
[[ ${LAB_NETWORK:-} != ovn ]] || PACKAGES+=(ovn-central python3-ovn-octavia-provider)

say() { printf 'openstack: [%3ds] %s\n' "$SECONDS" "$*" >&2; }
die() {
	say "$*"
	exit 1
}

# --- Settings ---------------------------------------------------------------

# Prints LAB_SERVICES with what they depend on, in start order.
wanted_services() {
	local name asked wanted=" keystone " found=()
	read -ra asked <<<"${LAB_SERVICES//,/ }"
	for name in "${asked[@]}"; do
		[[ " ${ALL_SERVICES[*]} all " == *" $name "* ]] || die "unknown service: $name"
		wanted+="$name ${NEEDS[$name]:-} "
	done
	for name in "${ALL_SERVICES[@]}"; do
		[[ $wanted != *" $name "* && $wanted != *" all "* ]] || found+=("$name")
	done
	echo "${found[*]}"
}

# A setting is fixed by the first `up` of a state directory.
setting() {
	local name=$1 default=$2 file=$LAB_DIR/settings/$1 kept
	[[ -f $file ]] || echo "${!name:-$default}" >"$file"
	kept=$(<"$file")
	[[ ${!name:-$kept} == "$kept" ]] ||
		die "$name is '$kept' in $LAB_DIR: run destroy, or use another LAB_DIR"
	printf -v "$name" %s "$kept"
}

load_settings() {
	local i name
	[[ -z ${LAB_SERVICES:-} ]] || LAB_SERVICES=$(wanted_services)
	setting LAB_SERVICES "${ALL_SERVICES[*]}"
	setting LAB_PORT_BASE 25000
	setting LAB_PAGE_LIMIT 1000
	setting LAB_TOKEN_SECONDS 3600
	[[ ${LAB_NETWORK:-plain} =~ ^(plain|ovn)$ ]] || die "LAB_NETWORK is plain or ovn"
	setting LAB_NETWORK plain
	[[ -f $LAB_DIR/settings/password ]] || openssl rand -hex 16 >"$LAB_DIR/settings/password"
	PASSWORD=$(<"$LAB_DIR/settings/password")

	declare -gA PORT
	for i in "${!LISTENERS[@]}"; do PORT[${LISTENERS[i]}]=$((LAB_PORT_BASE + i)); done
	read -ra SERVICES <<<"$LAB_SERVICES"
	DATABASES=("${SERVICES[@]}")
	! has nova || DATABASES+=(nova_api nova_cell0)
	DAEMONS=()
	for name in "${!WORKERS[@]}"; do ! wanted_worker "$name" || DAEMONS+=("$name"); done
	BACKENDS=(mariadb memcached epmd rabbitmq)
	! has_ovn || BACKENDS+=(ovn-{nb,sb,northd})

	local apis=""
	for name in "${SERVICES[@]}"; do apis+="$name=${PORT[$name]} "; done
	# An API finds its NAME.conf in HOME, or through the OS_ variables.
	CLEAN_ENV=(env -i -C "$LAB_DIR" PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8
		HOME="$LAB_DIR/etc" TMPDIR="$LAB_DIR/tmp" XDG_CACHE_HOME="$LAB_DIR/tmp"
		LAB_DIR="$LAB_DIR" LAB_APIS="$apis" LAB_PASSWORD="$PASSWORD" LAB_NETWORK="$LAB_NETWORK"
		PYTHONPATH="$LAB_DIR/lib" PYTHONWARNINGS=ignore EVENTLET_NO_GREENDNS=yes
		OPENBLAS_NUM_THREADS=1 ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT="${PORT[epmd]}"
		OS_{DESIGNATE,GLANCE,NEUTRON,NOVA}_CONFIG_DIR="$LAB_DIR/etc"
		OS_NEUTRON_CONFIG_FILES=neutron.conf OS_NOVA_CONFIG_FILES="nova-paste.ini;nova.conf")
}

has() { [[ " ${SERVICES[*]} " == *" $1 "* ]]; }
has_ovn() { [[ $LAB_NETWORK == ovn ]]; }

wanted_worker() {
	case $1 in
	octavia-agent) has octavia && has_ovn ;;
	cinder-backup) has cinder && has swift ;; # as on most clouds, where Swift stores the backups
	*) has "${1%%-*}" ;;
	esac
}

# render SERVICE FILE... prints the templates with their @NAMES@ filled in.
render() {
	local service=$1 text name
	shift
	local -A values=(
		[DIR]=$LAB_DIR [SERVICE]=$service [PASSWORD]=$PASSWORD
		[PASSWORD_BASE64]=$(printf %s "$PASSWORD" | base64)
		[DB]=mysql+pymysql://lab:$PASSWORD@127.0.0.1:${PORT[mariadb]}
		[PAGE_LIMIT]=$LAB_PAGE_LIMIT [TOKEN_SECONDS]=$LAB_TOKEN_SECONDS
		[HAS_NOVA]=$(has nova && echo true || echo false)
		[AUTH]=$(printf '%s = %s\n' auth_type password \
			auth_url "http://127.0.0.1:${PORT[keystone]}/v3" region_name RegionOne \
			username "$service" password "$PASSWORD" project_name service \
			user_domain_name Default project_domain_name Default)
	)
	for name in "${!PORT[@]}"; do values[PORT_${name^^}]=${PORT[$name]}; done
	text=$(cat "$@")
	for name in "${!values[@]}"; do text=${text//"@$name@"/"${values[$name]}"}; done
	echo "$text"
}

write_config() {
	local file name from=$HERE/openstack info=$LAB_DIR/lib/labstack-1.egg-info
	mkdir -p "$LAB_DIR"/{access,done,etc,log,run,tmp} "$info"
	for file in "$from"/etc/{*.ini,*.json,*.yaml,mariadb*,rabbitmq.conf}; do
		render - "$file" >"$LAB_DIR/etc/${file##*/}"
	done
	for name in "${SERVICES[@]}"; do
		mkdir -p "$LAB_DIR/data/$name"
		render "$name" "$from"/etc/{common,"$name"}.conf >"$LAB_DIR/etc/$name.conf"
		file=$from/etc/$LAB_NETWORK/$name.conf
		[[ ! -f $file ]] || render "$name" "$file" >>"$LAB_DIR/etc/$name.conf"
	done
	ln -sf glance.conf "$LAB_DIR/etc/glance-api.conf"
	ln -sf glance-paste.ini "$LAB_DIR/etc/glance-api-paste.ini"
	cp -r --no-preserve=mode "$from"/{labstack,heat} "$LAB_DIR/lib/"
	cp "$LAB_DIR/lib/labstack/entry_points.txt" "$info/"
	printf 'Metadata-Version: 1.0\nName: labstack\nVersion: 1\n' >"$info/PKG-INFO"
}

# --- Processes --------------------------------------------------------------

# Prints what tells a live process from a later one with the same pid.
birth() {
	local stat
	stat=$(cat "/proc/$1/stat" 2>/dev/null) || return 1
	read -ra stat <<<"${stat##*) }"
	[[ ${stat[0]} != Z ]] && echo "$(</proc/sys/kernel/random/boot_id):${stat[19]}"
}

# Prints the pid of a daemon of this lab, or fails if it is not running.
pid_of() {
	local pid born
	[[ -f $LAB_DIR/run/$1.pid ]] && read -r pid born <"$LAB_DIR/run/$1.pid" &&
		[[ -n $born && $(birth "$pid") == "$born" ]] && echo "$pid"
}

running() { pid_of "$1" >/dev/null; }

# start NAME COMMAND... runs a daemon in a process group of its own.
start() {
	local name=$1
	shift
	running "$name" && return
	if [[ -n ${PORT[$name]:-} ]] && listening "$name"; then
		die "port ${PORT[$name]} is taken: choose another LAB_PORT_BASE"
	fi
	setsid "${CLEAN_ENV[@]}" "$@" </dev/null >>"$LAB_DIR/log/$name.log" 2>&1 9>&- &
	echo "$! $(birth $!)" >"$LAB_DIR/run/$name.pid"
	disown
}

# Only MariaDB holds anything worth a clean shutdown.
stop() {
	local pid signal=KILL
	[[ $1 != mariadb ]] || signal=TERM
	if pid=$(pid_of "$1"); then
		kill -s "$signal" -- "-$pid" "$pid" 2>/dev/null || true
		while running "$1"; do sleep 0.05; done
	fi
	rm -f "$LAB_DIR/run/$1.pid"
}

fail() {
	tail -n 25 "$LAB_DIR/log/$1.log" >&2
	die "$1 $2: see $LAB_DIR/log/$1.log"
}

# await NAME CHECK... waits for CHECK to pass while the daemon lives.
await() {
	local name=$1 deadline=$((SECONDS + 400))
	shift
	until "$@" >/dev/null 2>&1; do
		running "$name" || fail "$name" "has stopped"
		((SECONDS < deadline)) || fail "$name" "is not ready"
		sleep 0.5
	done
}

# once NAME COMMAND... runs a set-up step unless it has already succeeded.
once() {
	local name=$1
	shift
	[[ -f $LAB_DIR/done/$name ]] && return
	"$@" >>"$LAB_DIR/log/$name.log" 2>&1 || fail "$name" failed
	touch "$LAB_DIR/done/$name"
}

listening() { (: <>"/dev/tcp/127.0.0.1/${PORT[$1]}") 2>/dev/null; }
answers() {
	local path=""
	[[ $1 != swift ]] || path=info
	curl -q -fsS --noproxy '*' -A lab-probe -m 20 -o /dev/null "http://127.0.0.1:${PORT[$1]}/$path"
}
sql() { mariadb --defaults-file="$LAB_DIR/etc/mariadb-client.cnf" -BNe "$1"; }
any_row() { [[ -n $(sql "SELECT 1 FROM $1 LIMIT 1") ]]; }
lab_python() { "${CLEAN_ENV[@]}" "$PYTHON" -m "labstack.$1" "${@:2}"; }
manage() { lab_python run call "$1:main" --config-file "$LAB_DIR/etc/${1%%.*}.conf" "${@:2}"; }

# --- Bringing it up ---------------------------------------------------------

start_backends() {
	local user rabbit=$LAB_DIR/data/rabbitmq options=--defaults-file=$LAB_DIR/etc/mariadb.cnf
	user=$(id -un)
	start memcached memcached -l 127.0.0.1 -p "${PORT[memcached]}" -U 0 -t 1 -m 256 -u "$user"
	start epmd "$PYTHON" -m labstack.run epmd "${PORT[epmd]}"
	await epmd listening epmd
	running rabbitmq || rm -rf "$rabbit"
	start rabbitmq RABBITMQ_NODENAME=lab@localhost RABBITMQ_DIST_PORT="${PORT[erlang]}" \
		RABBITMQ_CONFIG_FILE="$LAB_DIR/etc/rabbitmq.conf" RABBITMQ_CONF_ENV_FILE=/dev/null \
		RABBITMQ_MNESIA_BASE="$rabbit" RABBITMQ_LOG_BASE="$rabbit" \
		RABBITMQ_ENABLED_PLUGINS_FILE="$rabbit/plugins" \
		RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}" \
		/usr/lib/rabbitmq/bin/rabbitmq-server
	once init-mariadb "${CLEAN_ENV[@]}" mariadb-install-db "$options" --user="$user" \
		--skip-test-db --skip-name-resolve
	start mariadb mariadbd "$options" --user="$user" --init-file="$LAB_DIR/etc/mariadb-init.sql"
	await mariadb sql "SELECT 1"
	await memcached listening memcached
	! has_ovn || start_ovn
}

# The two databases and northd, on Unix sockets. There is no chassis, so no packet moves.
start_ovn() {
	local name run=$LAB_DIR/run
	for name in ovn-nb ovn-sb; do
		once "init-$name" ovsdb-tool create "$LAB_DIR/data/$name.db" "/usr/share/ovn/$name.ovsschema"
		start "$name" ovsdb-server "$LAB_DIR/data/$name.db" --remote="punix:$run/$name.sock" --unixctl=none
		await "$name" ovsdb-client list-dbs "unix:$run/$name.sock"
	done
	start ovn-northd ovn-northd --ovnnb-db="unix:$run/ovn-nb.sock" --ovnsb-db="unix:$run/ovn-sb.sock" --unixctl="$run/ovn-northd.ctl"
	await ovn-northd ovn-sbctl --db="unix:$run/ovn-sb.sock" get SB_Global . nb_cfg
}

# Builds the schema and keys of one service, from nothing.
init_service() {
	local db owner data=$LAB_DIR/data/$1 url=http://127.0.0.1:${PORT[keystone]}/v3
	for db in "${DATABASES[@]}"; do
		[[ ${db%%_*} != "$1" ]] || sql "DROP DATABASE IF EXISTS $db; CREATE DATABASE $db" || return
	done
	case $1 in
	keystone)
		owner=(--keystone-user "$(id -u)" --keystone-group "$(id -g)")
		manage keystone.cmd.manage db_sync &&
			manage keystone.cmd.manage fernet_setup "${owner[@]}" &&
			cp -rT "$data/fernet" "$data/credential" &&
			manage keystone.cmd.manage bootstrap --bootstrap-password "$PASSWORD" \
				--bootstrap-region-id RegionOne --bootstrap-{public,internal,admin}-url="$url"
		;;
	neutron) manage neutron.db.migration.cli upgrade heads ;;
	octavia)
		openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=lab \
			-keyout "$data/ca.key" -out "$data/ca.pem" &&
			manage octavia.db.migration.cli upgrade head
		;;
	placement) manage placement.cmd.manage db sync ;;
	glance) manage glance.cmd.manage db sync ;;
	nova)
		manage nova.cmd.manage api_db sync &&
			manage nova.cmd.manage cell_v2 map_cell0 &&
			manage nova.cmd.manage cell_v2 create_cell --name cell1 &&
			manage nova.cmd.manage db sync
		;;
	cinder) manage cinder.cmd.manage db sync ;;
	manila) manage manila.cmd.manage db sync ;;
	swift) mkdir -p "$data/disk" ;;
	heat) manage heat.cmd.manage db_sync ;;
	magnum) manage magnum.cmd.db_manage upgrade ;;
	designate) manage designate.cmd.manage database sync ;;
	barbican)
		manage barbican.cmd.barbican_manage db upgrade --db-url "$(render barbican - <<<@DB@/barbican)"
		;;
	esac
}

start_api() {
	if [[ $1 == octavia ]] && has_ovn; then
		# The provider does not load without the agent's sockets.
		start_worker octavia-agent
		await_worker octavia-agent
	fi
	start "$1" "$PYTHON" -m labstack.run api "$1" "${PORT[$1]}"
}

start_worker() {
	start "$1" "$PYTHON" -m labstack.run call "${WORKERS[$1]}" --config-file "$LAB_DIR/etc/${1%%-*}.conf"
}

await_worker() {
	if [[ $1 == octavia-agent ]]; then
		await "$1" test -S "$LAB_DIR/run/get.sock"
	else
		await "$1" lab_python consumed "${PORT[rabbitmq]}" "${QUEUES[$1]}"
	fi
}

# Returns once every worker takes jobs, and the schedulers know their back ends.
start_workers() {
	local name
	for name in "${DAEMONS[@]}"; do [[ $REPORTERS == *" $name "* ]] || start_worker "$name"; done
	for name in "${DAEMONS[@]}"; do
		[[ $REPORTERS == *" $name "* ]] || continue
		await_worker "${name%%-*}-scheduler"
		start_worker "$name"
	done
	for name in "${DAEMONS[@]}"; do await_worker "$name"; done
	for name in "${!POOLS[@]}"; do
		! has "$name" || await "$name-scheduler" lab_python pools "$name" "${POOLS[$name]}"
	done
}

cmd_up() {
	local name jobs=() job failed=0
	[[ -z $(missing_packages) ]] || die "packages are missing: run '$0 install' first"
	[[ -d $LAB_DIR/settings || -z $(ls -A "$LAB_DIR" 2>/dev/null) ]] ||
		die "$LAB_DIR is neither empty nor a lab"
	mkdir -p "$(dirname "$LAB_DIR")"
	umask 077
	mkdir -p "$LAB_DIR/settings"
	lock
	load_settings
	write_config
	start_backends

	say "databases"
	for name in "${SERVICES[@]}"; do
		once "init-$name" init_service "$name" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job" || failed=1; done
	((failed == 0)) || exit 1

	say "identity"
	start_api keystone
	await keystone answers keystone
	once seed-identity lab_python seed identity

	say "${SERVICES[*]}"
	await rabbitmq listening rabbitmq
	for name in "${SERVICES[@]}"; do start_api "$name"; done
	for name in "${SERVICES[@]}"; do await "$name" answers "$name"; done
	say "workers"
	start_workers
	if has nova; then
		await nova-compute any_row placement.inventories
		once seed-hosts manage nova.cmd.manage cell_v2 discover_hosts
	fi
	if has designate; then
		once seed-pools manage designate.cmd.manage pool update --file "$LAB_DIR/etc/designate-pools.yaml"
	fi
	once seed-resources lab_python seed resources
	once snapshot lab_python snapshot save "${DATABASES[@]}"
	say "up: export OS_CLIENT_CONFIG_FILE=$LAB_DIR/clouds.yaml OS_CLOUD=lab"
}

# --- The other commands -----------------------------------------------------

lock() {
	exec 9>"$LAB_DIR/settings/lock"
	flock 9
}

missing_packages() {
	local name
	for name in "${PACKAGES[@]}"; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] || echo "$name"
	done
}

# Keeps packages from starting their own daemons until this script exits.
forbid_autostart() {
	local verdict=0
	if [[ -e $POLICY || -L $POLICY ]]; then
		"$POLICY" rabbitmq-server start >/dev/null 2>&1 || verdict=$?
		((verdict != 101)) || return 0
		mv "$POLICY" "$POLICY.before-lab"
		trap 'mv "$POLICY.before-lab" "$POLICY"' EXIT
	else
		trap 'rm -f "$POLICY"' EXIT
	fi
	printf '#!/bin/sh\nexit 101\n' >"$POLICY"
	chmod 755 "$POLICY"
}

cmd_install() {
	local missing name units=()
	mapfile -t missing < <(missing_packages)
	if ((${#missing[@]})); then
		((EUID == 0)) || die "install needs root"
		for name in {epmd,iscsid}.socket {epmd,iscsid,open-iscsi,memcached,rabbitmq-server,ovn-central}.service; do
			[[ -e /lib/systemd/system/$name ]] || units+=("$name")
		done
		forbid_autostart
		export DEBIAN_FRONTEND=noninteractive
		apt-get -qq update
		apt-get -qq install --no-install-recommends -o DPkg::Lock::Timeout=600 \
			-o Dpkg::Options::=--force-unsafe-io -o Dpkg::Options::=--force-confold \
			"${missing[@]}" </dev/null
		# Nor may the packaged daemons start at the next boot.
		for name in "${units[@]}"; do systemctl disable "$name" >/dev/null 2>&1 || true; done
	fi
	say "installed"
}

cmd_down() {
	local file name
	if [[ -d $LAB_DIR/settings ]]; then
		lock
		for file in "$LAB_DIR"/run/*.pid; do
			name=$(basename "$file" .pid)
			[[ ! -f $file || $name == mariadb || $name == epmd ]] || stop "$name"
		done
		# RabbitMQ would start another, which nothing stops and which keeps the port.
		stop epmd
		stop mariadb
	fi
	say "down"
}

cmd_destroy() {
	cmd_down
	[[ ! -d $LAB_DIR/settings ]] || rm -rf "$LAB_DIR"
}

cmd_reset() {
	local name busy=" " stopped=""
	if [[ ! -f $LAB_DIR/done/snapshot ]] || ! running mariadb; then die "the lab is not up"; fi
	lock
	load_settings
	! has_ovn || die "OVN's databases cannot be reset: run destroy, then up"
	# A worker in the middle of a job would write into the restored databases.
	# Its last request may start a job elsewhere, so look again after stopping it.
	while :; do
		for name in "${!BUSY[@]}"; do
			if has "$name" && [[ $busy != *" $name "* ]] && any_row "${BUSY[$name]}"; then
				busy+="$name "
			fi
		done
		[[ $busy != "${stopped:- }" ]] || break
		for name in "${DAEMONS[@]}"; do
			[[ $busy != *" ${name%%-*} "* ]] || stop "$name"
		done
		stopped=$busy
		sleep 3
	done
	lab_python snapshot restore "${DATABASES[@]}"
	(
		exec 3<>"/dev/tcp/127.0.0.1/${PORT[memcached]}"
		printf 'flush_all\r\n' >&3
		read -r _ <&3
	)
	rm -rf "$LAB_DIR/lb-delay" "$LAB_DIR"/data/swift/disk/*
	if [[ $busy != " " ]]; then
		say "restarting the busy workers of:${busy% }"
		start_workers
	fi
	truncate -s 0 "$LAB_DIR"/access/*.log
	say "reset"
}

cmd_status() {
	local name pid state code=0
	[[ -f $LAB_DIR/done/snapshot ]] || die "no lab is set up in $LAB_DIR"
	load_settings
	for name in "${BACKENDS[@]}" "${SERVICES[@]}" "${DAEMONS[@]}"; do
		state=up
		if ! pid=$(pid_of "$name"); then
			state=down
		elif has "$name" && ! answers "$name" 2>/dev/null; then
			state=silent
		fi
		[[ $state == up ]] || code=1
		printf '%-17s %-7s %-8s %s\n' "$name" "$state" "${pid:--}" "${PORT[$name]:+127.0.0.1:${PORT[$name]}}"
	done
	printf '\nclouds.yaml  %s\naccess logs  %s\n' "$LAB_DIR/clouds.yaml" "$LAB_DIR/access"
	return "$code"
}

case ${1:-} in
install | up | down | reset | destroy | status) "cmd_$1" ;;
*)
	echo "usage: $0 install | up | down | reset | destroy | status" >&2
	exit 2
	;;
esac
