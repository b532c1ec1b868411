from django import template

from fleet.access import teams

register = template.Library()
register.simple_tag(teams.lead_of)
register.simple_tag(teams.coordinated_by)
