from django import template

from tagsite.catalog import quotas

register = template.Library()
register.simple_tag(quotas.get_usage, name="get_storage_usage")
